#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/record/result.h"
#include "engine/record/search_evidence.h"
#include "reporting/metrics/metric.h"

// Latency against the rate at which requests arrive. A search finds the most that the storage does, and then
// offers shares of that in an open loop.
namespace stoker::load_curve {

inline const MetricGroup kGroup{"Searches: the load curve",
                                "These lie under `arrivals` if the search's own `curve` is over its clients. "
                                "An entry of `curve` also has [what any has](#searches-each-load), with the "
                                "rate offered as its `load` and the rate achieved as its `value`."};

inline const ListedMetric kUnit{kGroup, {"load_unit", "Unit"}, "What the rates count, such as `IOPS`"};
inline const ListedMetric kKnee{
    kGroup,
    {"knee", "Knee", Unit::per_second},
    "The rate after which latency turns upward, and its share of the most; null if it never does"};
inline const ListedMetric kKneePercent{kGroup, {"knee_percent", "Knee", Unit::percent}};
inline const ListedMetric kMostWithinP99{
    kGroup,
    {"most_within_p99_per_s", "Most within the P99", Unit::per_second, Metric::Role::limit},
    "With `--max-p99`: the most that was offered, served and within it; 0 if no load was"};
inline const ListedMetric kLoadPercent{
    kGroup,
    {"load_percent", "Load", Unit::percent},
    "Of an entry: the rate offered as a share of the most, the latency from when a request was due, P99 ÷ "
    "P50, and whether the storage served what was offered"};
inline const ListedMetric kLatency{kGroup, {"latency_s", "Latency", Unit::seconds}};
inline const ListedMetric kTailRatio{kGroup, {"p99_over_p50", "P99 ÷ P50"}};
inline const ListedMetric kKeptUp{kGroup, {"kept_up", "Kept up"}};
inline const ListedMetric kClientLate{kGroup,
                                      {"client_behind", "Client behind"},
                                      "Whether the client's own delay is much of that entry's tail"};

inline const FindingKind kRateNotMet{"rate_not_met", Effect::fails,
                                     "Fewer queries or requests were answered than arrived."};
inline const FindingKind kClientBehind{
    "client_behind", Effect::bounds,
    "The client sent requests late, and its delay is a large part of the latency's tail."};

// The kinds of probe. Their `load` is in tenths of a percent of the most.
inline constexpr const char* kOffered = "offered";      ///< a point of the curve
inline constexpr const char* kNarrowing = "narrowing";  ///< between two points, for the most within a P99

struct Point {
  double load_percent = 0;
  double offered_per_s = 0;
  double achieved_per_s = 0;
  std::optional<double> bytes_per_s;
  Json latency_s;        ///< a latency_summary()
  bool kept_up = false;  ///< if not, a backlog grew, and the latency depends on the length of the run

  std::optional<double> latency(Percentile percentile) const;
};

struct Curve {
  std::string unit;           ///< "IOPS", "queries/s"
  std::vector<Point> points;  ///< by rising load
  std::optional<double> knee_per_s;

  /// What was offered at this share of the most; nothing if the curve has no such point.
  std::optional<double> rate_at(double load_percent) const;
  /// Between the two nearest loads that kept up; nothing outside them.
  std::optional<double> latency_at(double rate_per_s, Percentile percentile) const;
  /// The highest rate offered that kept up within this P99. Nothing if none did.
  std::optional<double> most_within(double p99_s) const;
};

/// The key under which the curve lies if the search has one of its own.
inline constexpr const char* kBesideOwnCurve = "arrivals";

/// Nothing unless the result is a search with such a curve.
std::optional<Curve> curve_in(const Result& result);
/// With the knee and the most within the P99 as notes. Empty if there is no curve.
Table table_of(const Result& result);

bool is_offer(const search::Probe& probe);
/// One line of progress.
std::string describe_offer(const search::Probe& probe);
/// The metrics above, from a search's probes. `achieved` is the workload's own name for an entry's value.
Json score(const search::SearchEvidence& record, const char* unit, const Metric& achieved,
           std::optional<double> max_p99_s);

}  // namespace stoker::load_curve
