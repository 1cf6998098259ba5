#include "workloads/training/report/floor.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/statistics.h"
#include "engine/base/units.h"
#include "reporting/metrics/hindrance.h"
#include "workloads/training/report/metrics.h"
#include "workloads/training/report/score.h"

namespace stoker::training {
namespace {

std::string explain_shortfall(const Evidence& evidence, const Json& metrics) {
  const Histogram reads = evidence.latency("sample_read");
  const double opening = 100 * ratio(evidence.latency("open").total_s(), reads.total_s()).value_or(0);
  return fmt::format(
      "AU is {}, under the floor of {}. The accelerators asked for {}, and got {} over whole epochs. Their "
      "time went {} to compute, {} to waiting for data, {} to waiting for each other and {} to late timers. "
      "A sample took {} to read on average, {:.0f}% of it in the open.",
      metric::kAu.figure(metrics), metric::kAuFloor.figure(metrics), metric::kDemandRate.figure(metrics),
      metric::kReadRate.figure(metrics), metric::kComputeTime.figure(metrics),
      metric::kDataWaitTime.figure(metrics), metric::kBarrierWaitTime.figure(metrics),
      metric::kLateTime.figure(metrics), format_seconds(reads.mean_s()), std::min(opening, 100.0));
}

std::string explain_slow_reads(const Json& metrics, double delivered_bytes_per_s) {
  return fmt::format(
      "The reads delivered {} of the {} asked for, which keeps up an AU of {}, under the floor of {}. AU is "
      "{} "
      "only because the loaders read ahead before its clock started.",
      format_rate(delivered_bytes_per_s), metric::kDemandRate.figure(metrics),
      metric::kSustainedAu.figure(metrics), metric::kAuFloor.figure(metrics), metric::kAu.figure(metrics));
}

/// A percentage as it may have been, had `share` of the time not been lost.
double without_loss(double percent, double share) {
  return std::min(100.0, ratio(percent, 1 - share).value_or(100));
}

double credited_mean(const std::vector<double>& percents, const FloorEvidence& seen,
                     const Hindrance& hindrance) {
  std::vector<double> credited;
  credited.reserve(percents.size());
  for (size_t epoch = 0; epoch < percents.size(); ++epoch) {
    const size_t phase = epoch < seen.deliveries.size() ? seen.deliveries[epoch].phase : epoch;
    credited.push_back(without_loss(
        percents[epoch], phase < hindrance.phase_shares.size() ? hindrance.phase_shares[phase] : 0));
  }
  return std::max(mean(credited), mean(percents) + seen.late_points);
}

}  // namespace

void judge_floor(const Evidence& evidence, const FloorEvidence& seen, Score& score) {
  Json& metrics = score.metrics;
  const double floor = metric::kAuFloor.number(metrics).value_or(0) - 1e-9;
  const auto percent_of_demand = [&](double bytes_per_s) {
    return std::min(100.0, 100 * ratio(bytes_per_s, seen.demand_bytes_per_s).value_or(1));
  };
  std::vector<double> sustained;
  sustained.reserve(seen.deliveries.size());
  for (const Delivery& delivery : seen.deliveries)
    sustained.push_back(percent_of_demand(delivery.bytes_per_s));
  if (!sustained.empty()) metric::kSustainedAu.slot(metrics) = mean(sustained);

  const bool au_is_short = mean(seen.au_percent) < floor;
  if (!au_is_short && (sustained.empty() || mean(sustained) >= floor)) return;
  metric::kReferenceVerdict.slot(metrics) = "fail";

  // The reads can keep up at least what they delivered, and at most what restless readers would.
  const auto most = most_loaders_can_read(evidence, metric::kReadBytes.number(metrics).value_or(0));
  const double at_best =
      std::max(most ? percent_of_demand(*most) : 100, sustained.empty() ? 0 : mean(sustained));
  const Hindrance hindrance = hindrance_of(evidence);
  bool explained = std::max(without_loss(at_best, hindrance.share), at_best + seen.late_points) >= floor;
  if (au_is_short) {
    const double credited = credited_mean(seen.au_percent, seen, hindrance);
    if (explained && credited < floor && without_loss(credited, seen.start_share) >= floor) {
      score.findings.push_back(
          {kEpochTooShort,
           explain_shortfall(evidence, metrics) +
               " But for the wait for the first batches, which weighs less in a longer epoch, "
               "it may have passed. Use more files."});
      return;
    }
    score.findings.push_back({kAuBelowFloor, explain_shortfall(evidence, metrics)});
    explained = explained && credited >= floor;
  } else {
    const std::string slow_reads =
        explain_slow_reads(metrics, mean(sustained) / 100 * seen.demand_bytes_per_s);
    if (at_best >= floor && credited_mean(sustained, seen, hindrance) < floor) {
      score.findings.push_back(
          {kEpochTooShort, slow_reads + " In a longer epoch the reads may do better. Use more files."});
      return;
    }
    score.findings.push_back({kReadsBelowFloor, slow_reads});
  }
  if (explained) score.findings.push_back(miss_explained());
}

}  // namespace stoker::training
