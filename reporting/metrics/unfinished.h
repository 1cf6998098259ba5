#pragma once

#include <string>

#include "engine/record/evidence.h"

// How far a run got before it broke. It gives no rate, which could be taken for a result.
namespace stoker {

/// Sets `metrics.partial`, if any bytes were moved.
void assess_partial(const Evidence& evidence, Json& metrics);
/// A line of a report, or nothing.
std::string describe_partial(const Json& metrics);

/// "until I/O resumed at 4.0 s", or "until the run was ended".
std::string end_of_stall(const Stall& stall, const RankEvidence& rank);

}  // namespace stoker
