#pragma once

#include <string>

#include "engine/record/result.h"

// How a verdict is put to people. Exit codes and JSON keep the plain verdict.
namespace stoker {

/// Whether the run was held to a floor, a rate, a target or an SLO.
bool has_criterion(const Result& result);

/// The verdict's name, but "pass" only for a criterion that was met. A run without one has "measured", and
/// one that only sizes or makes data has "done".
std::string verdict_word(const Result& result);

/// That word in capitals, with ", AT LEAST" after a lower bound. On a terminal only a sound pass is green.
std::string verdict_badge(const Result& result);

/// Why the run's figures may not be the storage's: the first finding that voids them, or else the first that
/// makes them a lower bound. Null if there is none.
const Finding* worst_finding(const Result& result);

/// Whether the figures stand, but as the least that the storage does.
bool is_lower_bound(const Result& result);

}  // namespace stoker
