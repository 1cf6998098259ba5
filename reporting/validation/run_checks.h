#pragma once

#include "reporting/rules/rule.h"

// Stoker's own checks of one saved run. They bind every division, and nothing turns them off.
namespace stoker {

/// Every file that the provenance names is there unchanged, and no other.
Ruling check_files_intact(const Result& saved);
/// The saved result and summary are what the evidence gives.
Ruling check_scores_follow(const Result& saved, const Evidence& evidence, const Result& recomputed);
Ruling check_run_finished(const Result& result);
Ruling check_storage_real(const Evidence& evidence);
/// The run was not served from a cache, held back by the client, or invalid for a reason of its workload.
Ruling check_storage_measured(const Result& result);

}  // namespace stoker
