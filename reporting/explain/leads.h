#pragma once

#include "reporting/compare/comparison.h"

namespace stoker::explain {

/// Adds to the advice why the system that is ahead in each workload is so. Returns the same for programs, as
/// `{title, ahead, behind, cause, sentence}` for each.
Json explain_leads(compare::Comparison& comparison);

}  // namespace stoker::explain
