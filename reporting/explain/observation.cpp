#include "reporting/explain/observation.h"

#include <algorithm>
#include <cmath>

#include "engine/base/statistics.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/merged.h"
#include "reporting/metrics/other_traffic.h"
#include "reporting/metrics/run_metrics.h"

namespace stoker::explain {
namespace {

void observe_result_alone(const Result& run, Observation& seen) {
  const auto figure = [&](const Metric& metric) { return metric.number(run.metrics).value_or(0); };
  seen.seconds = run.run.elapsed_s;
  seen.stalls = {{figure(run_metric::kLongestStallAt), figure(run_metric::kLongestStall)}};
  if (has_finding(run.findings, kOtherTraffic)) {
    seen.other_share = figure(run_metric::kHinderedShare);
  } else if (!seen.saturated) {
    seen.held_share = figure(run_metric::kHinderedShare);
  }
}

/// A hiccup in one second of a short run lowers its mean, but not its median second.
void observe_seconds(const Series& series, Observation& seen) {
  constexpr size_t kLeastSeconds = 3;
  constexpr double kDeviationOfMedian = 1.4826;
  std::vector<double> rates;
  const auto length = static_cast<double>(series.interval_s);
  for (const Interval& interval : series.intervals) {
    seen.transfers += static_cast<double>(interval.transfers);
    if (static_cast<double>(rates.size() + 1) * length <= seen.seconds + 1e-3)
      rates.push_back(static_cast<double>(interval.read_bytes + interval.write_bytes) / length);
  }
  const double middle = median(rates);
  if (rates.size() < kLeastSeconds || middle <= 0 || seen.bytes <= 0) return;
  seen.median_second = std::max(1.0, middle / (seen.bytes / seen.seconds));
  for (double& rate : rates) rate = std::abs(rate / middle - 1);
  seen.unsteadiness = kDeviationOfMedian * median(rates) / std::sqrt(static_cast<double>(rates.size()));
}

void observe_gauges(const Telemetry& telemetry, Observation& seen) {
  for (const GaugeSeries& series : telemetry.series) {
    const std::optional<double> value = telemetry.mean(series.gauge, series.subject);
    if (!value) continue;
    double& highest = seen.gauges.try_emplace({series.gauge, series.subject}, *value).first->second;
    highest = std::max(highest, *value);
  }
}

void observe_rank(const RankEvidence& rank, bool writes, Observation& seen) {
  double seconds = 0;
  double held_s = 0;
  for (const Phase& phase : rank.phases) {
    seconds += phase.duration_s;
    held_s += held_share(phase) * phase.duration_s;
    seen.bytes += static_cast<double>(phase.read_bytes + phase.write_bytes);
  }
  seen.seconds = std::max(seen.seconds, seconds);
  if (seconds > 0) seen.held_share = std::max(seen.held_share, held_s / seconds);
  const Telemetry telemetry = telemetry_of(rank);
  observe_gauges(telemetry, seen);
  seen.other_reads_per_s = std::max(seen.other_reads_per_s, telemetry.mean(Gauge::other_read_bytes));
  // A run's own writes reach the device late, and through the journal, so they look like another's.
  if (!writes)
    seen.other_writes_per_s = std::max(seen.other_writes_per_s, telemetry.mean(Gauge::other_write_bytes));
}

}  // namespace

Observation observe(const Result& run, const std::optional<Evidence>& evidence) {
  Observation seen{.has_evidence = evidence && !evidence->ranks.empty()};
  // A loop that is busy but uses no processor is blocked in a call, and gets a smaller share.
  seen.saturated =
      has_finding(run.findings, kClientLimited) &&
      (run.run.action == Action::search || run_metric::kHinderedShare.number(run.metrics).value_or(1) >= 1);
  if (!evidence || !seen.has_evidence) {
    observe_result_alone(run, seen);
    return seen;
  }
  for (const RankEvidence& rank : evidence->ranks) observe_rank(rank, evidence->written_bytes() > 0, seen);
  observe_gauges(probes_of(*evidence), seen);
  const Series series = evidence->series();
  observe_seconds(series, seen);
  seen.requests = all_requests(series);
  seen.opens = evidence->latency("open");
  seen.flushes = evidence->latency("sync");
  if (!evidence->plan.direct) seen.buffered_write_bytes = static_cast<double>(evidence->written_bytes());
  seen.stalls = std::ranges::max_element(evidence->ranks, {}, &RankEvidence::longest_stall_s)->stalls;
  if (const auto other = find_other_traffic(*evidence, {&*evidence})) seen.other_share = other->share;
  return seen;
}

}  // namespace stoker::explain
