#pragma once

#include <vector>

#include "reporting/compare/comparison.h"

namespace stoker::explain {

/// Each side's fingerprints. They are no workloads, so they are taken out of a side that has some.
std::vector<std::vector<Result>> take_fingerprints(std::vector<compare::Side>& sides);

/// Adds to the advice why the system that is ahead in each workload is so. Returns the same for programs, as
/// `{title, ahead, behind, cause, sentence}` for each.
Json explain_leads(compare::Comparison& comparison, const std::vector<std::vector<Result>>& fingerprints);

}  // namespace stoker::explain
