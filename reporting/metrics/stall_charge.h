#pragma once

#include <string>

#include "engine/record/evidence.h"

// A client that waits for each answer sends nothing during a stall, so a stall of seconds would cost it a
// handful of slow requests and leave its P99 as it was. Real demand keeps arriving.
namespace stoker {

/// A shorter silence is no finding and no part of an outage, and gets no mark on a chart.
inline constexpr double kNotableStallS = 1;

/// The requests that this rank would have sent during its stalls, at its rate outside them, by the second of
/// their arrival. Each waits for the stall's end and then takes the median time. A workload with its own
/// schedule has counted them already, except in a stall that outlasted it.
Series requests_held_back(const Evidence& evidence, const RankEvidence& rank);

/// If any were held back, sets `metrics.stall_charge` and returns a sentence about it.
std::string assess_stall_charge(const Evidence& evidence, Json& metrics);

/// `count` samples of one duration.
Histogram repeated_sample(double seconds, uint64_t count);

}  // namespace stoker
