#pragma once

#include <string_view>
#include <vector>

#include "reporting/metrics/scorer.h"

namespace stoker {

struct Answer;
struct Calibration;
struct MethodChange;
struct MixReport;
struct Rule;
struct SearchReport;
struct StorageTrait;
struct SubmissionSpec;

/// How one of a plan's tunables bears on what the storage is asked to do. `compare` names no winner between
/// different loads, and takes any tunable that is not listed to change the load.
struct Tunable {
  enum class Bearing {
    none,     ///< it leaves the load as it is
    readers,  ///< how many reads are in flight, which a search raises by itself
    load,
  };
  std::string_view key;  ///< the end of its path
  Bearing bearing = Bearing::load;
  /// Files and objects are read by different clients, so between the two it is a part of the system.
  bool follows_store = false;
  /// For a limit, which changes the load only of a run that reaches it.
  bool (*was_reached)(const Result& result) = nullptr;
};

/// A rate that is paid for in quality, as queries a second are in recall. Pages chart one against the other.
struct TradeOff {
  const char* title;
  const char* caption;
  const char* rate_axis;
  const Metric& rate;
  const Metric& quality;
  const Metric& run_sweep;     ///< a run's list of entries that have both
  const Metric& search_sweep;  ///< a search's
};

/// When requests arrive, which decides how many of them a stall held back unseen.
enum class Arrivals {
  closed_loop,  ///< each when the last has ended, so a stall hides all that it kept from being sent
  paced,        ///< on a schedule, so it hides only those that the run ended without
  all_counted,  ///< it hides none
};

/// All that reporting knows of one workload. It comes from the workload's own report/ folder.
struct WorkloadReport {
  std::string_view workload;
  std::vector<Scorer> scorers;  ///< one for each action that has figures, but for `search`

  std::vector<Rule> (*rules)() = nullptr;
  const SubmissionSpec* submission = nullptr;  ///< read it with submission_of(), which has the defaults
  const SearchReport* search = nullptr;        ///< likewise with search_report_of()
  const MixReport* mix = nullptr;              ///< and mix_report_of()
  const TradeOff* trade_off = nullptr;
  std::vector<Tunable> tunables;
  std::vector<MethodChange> (*method_changes)() = nullptr;  ///< see reporting/metrics/method.h

  Arrivals (*arrivals)(const Evidence& evidence, const RankEvidence& rank) = nullptr;  ///< else a closed loop
  /// The points of a percentage that late timers cost, which `regress` does not charge to the storage.
  double (*points_lost_to_timers)(const Json& metrics) = nullptr;
  /// If parts of a run draw power apart: the part that a phase, or a metric's key, belongs to. Else empty.
  std::string (*power_part_of_phase)(const Phase& phase) = nullptr;
  std::string (*power_part_of_metric)(const std::string& key) = nullptr;
  /// What of the storage this run measures apart from all else, by which `explain` tells causes apart.
  std::vector<StorageTrait> (*traits)(const Result& result) = nullptr;
  /// What the reference costs its client, from the folder of one of its runs. Refuses a run that cannot tell.
  Calibration (*calibrate)(const std::string& reference_run) = nullptr;
  /// The question that a finished run or search answers, and its answer. See reporting/metrics/answer.h.
  Answer (*answer)(const Result& result) = nullptr;
};

/// workloads/registry.cpp defines this, so that reporting names no workload.
const std::vector<const WorkloadReport*>& workload_reports();

/// An empty one for a name that no workload has, as in a tree of a later release.
const WorkloadReport& report_of(std::string_view workload);

}  // namespace stoker
