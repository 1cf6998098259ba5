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
/// The run was not served from a cache or held back by the client. Unless it `broke_a_rule`, which then
/// explains its verdict, it also passed.
Ruling check_storage_measured(const Result& result, bool broke_a_rule);

}  // namespace stoker
