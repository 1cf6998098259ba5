#pragma once

#include "reporting/compare/comparison.h"

// The stages of compare_sides(), in their order.
namespace stoker::compare {

/// Fills in the matches, without their rows, and the omissions.
void match_runs(Comparison& comparison);
void fill_rows(Comparison& comparison);
/// Writes the headline and the advice.
void advise(Comparison& comparison);

}  // namespace stoker::compare
