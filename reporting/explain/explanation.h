#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "reporting/catalog/catalog.h"
#include "reporting/judge/differences.h"
#include "reporting/metrics/metric.h"

// Why some runs were slower than others. docs/slower-night.md gives the method.
namespace stoker::explain {

/// The first five are the traits that a fingerprint measures, in their order.
enum class Cause { bandwidth, iops, latency, opens, flushes, stall, neighbour, client, none, unclear };
std::string name_of(Cause cause);

/// Oldest first.
using Runs = std::vector<const Result*>;

/// The good and the bad runs of one configuration. Neither list is empty.
struct Pair {
  Runs good;
  Runs bad;
  std::vector<Metric> known_worse;  ///< what `regress` or `compare` has already found worse
};

/// One figure on both sides, each the median of its runs.
struct Change {
  std::string label;
  Unit unit = Unit::count;
  double good = 0;
  double bad = 0;
  bool higher_is_better = false;
  double noise = 0;  ///< the largest slowdown() that chance explains
  std::string workload;
  bool is_tail = false;

  /// The logarithm of the ratio, and positive if the bad side is worse.
  double slowdown() const;
  bool is_worse() const { return slowdown() > noise; }
  bool is_better() const { return slowdown() < -noise; }
  /// "30% lower (140 MiB/s against 200 MiB/s)"
  std::string amount() const;
};

struct Explanation {
  Cause cause = Cause::none;
  std::string sentence;
  std::string next;  ///< what to check; may be empty
  std::vector<Change> fingerprint;
  std::vector<Change> moved;       ///< other figures that differ by more than noise
  std::vector<std::string> notes;  ///< other causes, new findings, and runs that were left out
  std::vector<Difference> rig;
  std::vector<Pair> pairs;  ///< those that were compared, the most telling first
  bool bad_is_faster = false;
};

using EvidenceSource = std::function<std::optional<Evidence>(const Result&)>;

/// The pairs are workloads and the runs of a fingerprint, in any order. Those with other settings, another
/// method or a broken run are named and left out.
Explanation explain_pairs(const std::vector<Pair>& pairs, const EvidenceSource& evidence = evidence_of);

}  // namespace stoker::explain
