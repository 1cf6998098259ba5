#pragma once

#include "runner/mix/mix_file.h"

// The parts of a mix file that say when.
namespace stoker::mix {

/// A time with its unit, from `least_s` to 30 days.
double read_time(const Value& value, double least_s);

/// The name of a workload or a phase. It becomes a folder and a key of the metrics.
std::string read_plain_name(const Value& value);

/// Refuses an event that could never happen, or whose command the shell cannot parse.
std::vector<Event> read_events(const Value& list, double duration_s);

/// Checks each SLO against the workload and against the phases in which it runs.
std::vector<std::string> read_slos(const Value& list, const Member& member, const Mix& mix);

}  // namespace stoker::mix
