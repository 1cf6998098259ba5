#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/record/result.h"
#include "reporting/metrics/metric.h"

namespace stoker {

/// A run of the reference's has its figures once more under this key.
inline const Metric kReferenceFigures{"reference"};
/// Among its settings, this says what they were read from. It keeps their hash apart from those of Stoker's.
inline constexpr const char* kReadFromKey = "read_from";
inline const FindingKind kPartialFailure{"partial_failure", Effect::voids,
                                         "A part of a reference run failed or left no results."};

/// The run that the reference left in this folder, or nothing if none of its files is there.
/// Throws a Refusal if its summary.json is damaged or holds no figures.
std::optional<Result> read_reference_run(const std::string& run_folder);

/// Whether it was read like a run of the reference's, but from a summary.json that Stoker wrote.
bool is_own_lone_summary(const Result& run);

/// Its summary.json, or what stands in for that in a run of the reference's. Null if it cannot be read.
Json summary_of_run(const Result& run);

// For the workloads' readers of summaries.

/// The reference's GB and MB are GiB and MiB. It writes 0 for a phase that did not run, which gives null.
Json summary_figure(const Json& summary, std::string_view key, double unit = 1);
/// A latency with the few percentiles that a summary has.
Json summary_latency(const Json& p95, const Json& p99, const Json& p999, const Json& count);
/// A file beside the summary only adds to it, so a missing or damaged one gives null.
Json read_companion(const std::string& path);

}  // namespace stoker
