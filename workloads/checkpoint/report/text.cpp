#include "engine/base/text.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/text/table.h"
#include "workloads/checkpoint/report/metrics.h"
#include "workloads/checkpoint/report/score.h"
#include "workloads/checkpoint/report/transfers.h"

namespace stoker::checkpoint {
namespace {

void add_measured_cost(Table& lines, const Json& metrics) {
  if (!metric::kAsync.in(metrics).is_null()) {
    lines.add({"Stall", fmt::format("{} a save: {} copying, {} waiting for the one before",
                                    metric::kAsyncStall.figure(metrics), metric::kAsyncCopy.figure(metrics),
                                    metric::kAsyncWait.figure(metrics))});
    lines.add({"Durable after", metric::kUntilDurable.figure(metrics)});
  }
  if (!metric::kTraining.in(metrics).is_null()) {
    lines.add({"Time lost", fmt::format("{} of training, with a save of this size every {}",
                                        metric::kTimeLost.figure(metric::kTraining.in(metrics)),
                                        metric::kInterval.figure(metric::kTraining.in(metrics)))});
  }
}

double scale_of_files(const Result& result) {
  for (const Qualifier& qualifier : qualifiers_of(result)) {
    if (qualifier.kind == Qualifier::Kind::scaled) return qualifier.share.value_or(1);
  }
  return 1;
}

void add_projected_cost(Table& lines, const Result& result) {
  const std::optional<double> stall = stall_at_full_size(result);
  if (!stall) return;
  const double stall_s = *stall;
  const double interval_s = metric::kInterval.number(metric::kTraining.in(result.metrics)).value_or(0);
  lines.add(
      {"Time lost", fmt::format("{} of training, in stalls of {} every {}, {}",
                                format_figure(ratio(100 * stall_s, interval_s + stall_s), Unit::percent),
                                format_seconds(stall_s), format_seconds(interval_s), kProjected)});
}

}  // namespace

std::optional<double> stall_at_full_size(const Result& result) {
  const auto save_s = metric::kWriteDuration.number(result.metrics);
  if (!save_s) return std::nullopt;
  const double share = share_of_full_size(result);
  const Json& cost = metric::kTraining.in(result.metrics);
  if (share >= 1) return metric::kStall.number(cost).value_or(*save_s);
  const auto copy_s = metric::kAsyncCopy.number(result.metrics);
  if (!copy_s) return *save_s / share;
  // Each process copies its own state, so the copy of a subset takes as long as the whole job's.
  const double copy = *copy_s / scale_of_files(result);
  const double by_the_mean =
      copy + std::max(0.0, *save_s / share - metric::kInterval.number(cost).value_or(0));
  // One slow save holds up the next, even if their mean fits the interval.
  return std::max(by_the_mean,
                  metric::kStall.number(metric::kTrainingAtFullSize.in(result.metrics)).value_or(0));
}

Tables describe_checkpoints(const Result& result) {
  const Json& metrics = result.metrics;
  const double share = share_of_full_size(result);
  const double whole_bytes = metric::kCheckpointBytes.number(metrics).value_or(0) / share;
  Table lines;
  lines.add(
      {"Checkpoint", metric::kCheckpointBytes.figure(metrics) + " each" +
                         (share < 1 ? ", of about " + format_bytes(whole_bytes) + " at full size" : "")});
  for (const Direction& one : {kSaving, kRestoring}) {
    if (one.duration.in(metrics).is_null()) continue;
    const std::string time = projected_time(metrics, one.duration.key, share);
    lines.add({one.label, fmt::format("{} at {} (the reference's mean of rates: {})",
                                      share < 1 ? fmt::format("{}, {},", time, kProjected) : time,
                                      one.rate.figure(metrics), one.mean_of_rates.figure(metrics))});
  }
  share < 1 ? add_projected_cost(lines, result) : add_measured_cost(lines, metrics);
  if (!metric::kCold.in(metrics).is_null()) lines.add({"Reads", cold_text(metric::kCold.in(metrics))});
  if (!metric::kHookTime.in(metrics).is_null())
    lines.add({"Hook", "took " + metric::kHookTime.figure(metrics)});
  // A shrunken file's time says nothing of a whole one's.
  const Table latencies = share < 1 ? Table{}
                                    : latency_table({{"file write", metric::kFileWrite.in(metrics)},
                                                     {"fsync", metric::kSync.in(metrics)},
                                                     {"file read", metric::kFileRead.in(metrics)}});
  return {transfers_table("Save", metric::kSaves.in(metrics), share),
          transfers_table("Restore", metric::kRestores.in(metrics), share), lines, latencies};
}

std::string checkpoints_headline(const Result& result) {
  std::vector<std::string> parts;
  for (const Direction& one : {kSaving, kRestoring}) {
    if (const auto rate = one.rate.number(result.metrics))
      parts.push_back(fmt::format("{} {}", lower(one.label), format_rate(*rate)));
  }
  return parts.empty() ? "too fast to time" : join(parts, ", ");
}

}  // namespace stoker::checkpoint
