#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/record/finding.h"
#include "engine/record/search_evidence.h"
#include "reporting/metrics/scorer.h"

namespace stoker {

inline const FindingKind kNotSaturated{
    "not_saturated", Effect::informs,
    "The saturated rate is a lower bound: it still rose with the most readers."};
inline const FindingKind kLimitFound{"limit", Effect::informs,
                                     "A search found the limit, and says why one more fails."};
inline const FindingKind kLimitNotReached{"limit_not_reached", Effect::informs,
                                          "A search ended at its ceiling, so its answer is a lower bound."};

namespace search {

inline const FindingKind kNoLoadHeld{"no_load_held", Effect::fails,
                                     "A search found no load that meets its criterion."};

/// Why the search found no more.
struct Limit {
  /// bandwidth, iops, latency, opens, client, other_traffic or a workload's own word; or flag, dataset or
  /// slots if it ran out of loads to try.
  std::string cause;
  std::string message;
  bool explained = false;  ///< whether the storage might have carried the load that missed

  bool was_reached() const { return cause != "flag" && cause != "dataset" && cause != "slots"; }
};

}  // namespace search

/// What is one workload's own in the report of a search. Every member has a default: the answer is then
/// `max_load`, the most load that kept the P99 in the plan's `max_p99_s`.
struct SearchReport {
  const char* load = "worker";      ///< what the search adds more of
  const char* value = "work";       ///< what a probe's `value` is
  Unit unit = Unit::per_second;     ///< of the value
  const char* latency = "request";  ///< whose P99 is watched
  const char* ceiling_flag = "the search's ceiling";

  const char* value_chart = "Result against load";
  const char* latency_chart = "P99 against load";
  const char* load_axis = "Load";
  const char* value_axis = "Result";

  const Metric* floor = nullptr;  ///< the least value that passes, if loads are held to that and not to a P99
  const Metric* run_value = nullptr;  ///< the value of a plain run, if runs at several loads make a chart
  /// The load to submit with: the most that the reference is predicted to pass. It is null where unknown.
  const Metric* official_load = nullptr;

  /// Writes the answer and what was measured there.
  void (*score)(const Evidence& evidence, const search::SearchEvidence& record, Score& score) = nullptr;
  std::vector<Metric> (*tracked)() = nullptr;
  /// The limit, if it is known although no load missed.
  std::optional<search::Limit> (*limit_without_miss)(const search::SearchEvidence& record,
                                                     const Json& metrics) = nullptr;
  /// Why a load missed. The message follows "The limit is ".
  search::Limit (*blame)(const search::SearchEvidence& record, const Json& metrics,
                         const search::Probe& failed) = nullptr;
  /// "at least 12 users within a P99 of 100 ms"
  std::string (*answer)(const Result& result) = nullptr;
  /// Adds the rows below the answer.
  void (*add_details)(const Result& result, Table& table) = nullptr;
  /// What follows the answer in a headline; it may be empty.
  std::string (*aside)(const Result& result) = nullptr;
  /// The line of progress for a probe that tries no load.
  std::string (*describe_step)(const search::Probe& probe) = nullptr;
  /// For a workload with several kinds of search: the report that goes with these settings, or null for this.
  const SearchReport* (*other_kind)(const Json& settings) = nullptr;
};

/// The workload's own, or the defaults.
const SearchReport& search_report_of(std::string_view workload, const Json& settings);
inline const SearchReport& search_report_of(const Result& result) {
  return search_report_of(result.run.workload, result.settings);
}

}  // namespace stoker

namespace stoker::search {

/// The scorer of every workload's searches.
const Scorer& scorer();

/// One line of progress: "probe: 3 accelerators, AU 76.7%, P99 41 ms: fails".
std::string describe_probe(const SearchReport& report, const Probe& probe);

// For the functions of a SearchReport:

using Probes = std::vector<const Probe*>;

/// Those that started.
Probes probes_of(const SearchEvidence& record, const char* kind);
/// The runs that confirmed the answer.
Probes confirming_runs(const SearchEvidence& record);
/// The later try of each load, in rising order.
Probes curve_of(const SearchEvidence& record);

/// Sets the mean over the probes, and keeps its repeats for `compare`.
void set_mean(Json& metrics, const Metric& metric, const Probes& probes,
              const std::function<std::optional<double>(const Probe&)>& figure);
/// A tail is not averaged: that of the worst run stands.
Json worst_latency(const Probes& runs);
/// Sets the P99 that loads were held to, and the storage's traffic at the answer.
void set_target_and_traffic(const Evidence& evidence, const SearchEvidence& record, Json& metrics);

/// "opens, which take 70% of a read's time"; nothing unless they take most of it.
std::optional<std::string> blame_opens(const Probe& probe);
/// For storage that has no more to give: `bandwidth`, or `iops` if the probe's requests were small. The
/// message follows "The limit is ", and ends with `detail`.
Limit blame_throughput(const Probe& probe, const std::string& detail);
/// "at least " if the result has this finding or any that makes it a lower bound.
std::string at_least(const Result& result, const FindingKind& kind);
/// "within a P99 of 100 ms"
std::string within_target(const Result& result);
/// "at least 12 users within a P99 of 100 ms"
std::string loads_within_target(const Result& result, const Metric& most);

// The parts of scorer():

/// The load with the most throughput for its P99; nothing unless the P99 rises by half after it.
std::optional<uint64_t> knee_of(const Probes& curve);
/// `metrics` are the search's own, so far.
Limit find_limit(const SearchReport& report, const SearchEvidence& record, const Json& metrics);
Tables describe_search(const Result& result);
std::string search_headline(const Result& result);

}  // namespace stoker::search
