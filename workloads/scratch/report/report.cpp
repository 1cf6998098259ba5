#include "workloads/scratch/report/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "engine/base/units.h"
#include "reporting/metrics/merged.h"
#include "reporting/metrics/rate_drop.h"
#include "reporting/text/table.h"
#include "workloads/scratch/report/metrics.h"

namespace stoker::scratch {
namespace {

const FindingKind kTooShortForDrop{"too_short_for_drop", Effect::informs,
                                   "The run is too short to show a drop in the write rate."};
const FindingKind kRateDrop{"rate_drop", Effect::informs, "The write rate fell and stayed low."};

/// Of the intervals before and after a drop, beside their read and write rates.
const Metric kTotalRate{"bytes_per_s", "Rate", Unit::bytes_per_s};

Json rates_over(std::span<const Interval> intervals, double interval_s) {
  double read = 0;
  double written = 0;
  for (const Interval& interval : intervals) {
    read += interval.read_bytes;
    written += interval.write_bytes;
  }
  const double seconds = interval_s * intervals.size();
  return metrics_of({{kTotalRate, ratio(read + written, seconds)},
                     {metric::kReadRate, ratio(read, seconds)},
                     {metric::kWriteRate, ratio(written, seconds)}});
}

void add_drop(const Evidence& evidence, Score& score) {
  const Series series = evidence.series();
  const auto interval_s = static_cast<double>(series.interval_s);
  // After the set time the workers only finish their last files, which would look like a drop.
  const auto whole =
      static_cast<size_t>(lookup_number(evidence.plan.settings, "duration").value_or(0) / interval_s);
  const auto intervals = std::span(series.intervals).first(std::min(whole, series.intervals.size()));
  std::vector<double> rates;
  for (const Interval& interval : intervals) rates.push_back(interval.read_bytes + interval.write_bytes);
  if (rates.size() < kFewestRatesForDrop) {
    score.findings.push_back(
        {kTooShortForDrop,
         fmt::format("A run of under {} s cannot show a drop in the rate.", kFewestRatesForDrop)});
  }
  const std::optional<size_t> split = find_rate_drop(rates);
  if (!split) return;

  uint64_t written = 0;
  for (const Interval& interval : intervals.first(*split)) written += interval.write_bytes;
  const Json before = rates_over(intervals.first(*split), interval_s);
  const Json after = rates_over(intervals.subspan(*split), interval_s);
  metric::kDropAt.slot(score.metrics) = *split * interval_s;
  metric::kWrittenBeforeDrop.slot(score.metrics) = written;
  metric::kBeforeDrop.slot(score.metrics) = before;
  metric::kAfterDrop.slot(score.metrics) = after;
  metric::kSustainedWriteRate.slot(score.metrics) = metric::kWriteRate.in(after);
  score.findings.push_back(
      {kRateDrop,
       fmt::format("The rate fell from {} to {} after {} and {} of writes. A full write cache or a hot "
                   "drive does that; plan with the lower figure.",
                   kTotalRate.figure(before), kTotalRate.figure(after), format_seconds(*split * interval_s),
                   format_bytes(written))});
}

void add_endurance(const Evidence& evidence, Json& metrics) {
  constexpr double kDay = 86400;
  std::optional<double> capacity = lookup_number(evidence.plan.tunables, "drive_capacity");
  const bool declared = capacity.has_value();
  for (const RankEvidence& rank : evidence.ranks) {
    const auto bytes = lookup_number(rank.workload, "capacity_bytes");
    if (bytes && !declared) capacity = capacity.value_or(0) + *bytes;
  }
  const std::optional<double> rate = metric::kSustainedWriteRate.number(metrics);
  if (!rate) return;
  metric::kWrittenPerDay.slot(metrics) = *rate * kDay;
  metric::kCapacity.slot(metrics) = capacity;
  metric::kDriveWritesPerDay.slot(metrics) = ratio(*rate * kDay, capacity.value_or(0));
}

Score score_scratch(const Evidence& evidence) {
  uint64_t read = 0;
  uint64_t written = 0;
  double seconds = 0;
  for (const Phase& phase : merged_phases(evidence)) {
    read += phase.read_bytes;
    written += phase.write_bytes;
    seconds += phase.duration_s;
  }
  Score score;
  score.metrics = metrics_of({{metric::kWriteBytes, written},
                              {metric::kWriteRate, ratio(written, seconds)},
                              {metric::kReadBytes, read},
                              {metric::kReadRate, read > 0 ? ratio(read, seconds) : std::nullopt},
                              {metric::kSustainedWriteRate, ratio(written, seconds)},
                              {metric::kDrop, nullptr},
                              {metric::kEndurance, nullptr},
                              {metric::kFileWrite, latency_summary(evidence.latency("file_write"))},
                              {metric::kFileRead, latency_summary(evidence.latency("file_read"))}});
  add_drop(evidence, score);
  add_endurance(evidence, score.metrics);
  return score;
}

std::string scratch_rates_text(const Json& rates) {
  const auto read = metric::kReadRate.number(rates);
  return fmt::format("write {}{}", metric::kWriteRate.figure(rates),
                     read ? ", read " + format_rate(*read) : "");
}

std::string scratch_headline(const Result& result) {
  const auto at = metric::kDropAt.number(result.metrics);
  return scratch_rates_text(result.metrics) + (at ? ", drops after " + format_seconds(*at) : "");
}

Tables describe_scratch(const Result& result) {
  const Json& metrics = result.metrics;
  Table lines;
  lines.add({"Whole run", fmt::format("{}; {} written", scratch_rates_text(metrics),
                                      metric::kWriteBytes.figure(metrics))});
  if (const auto at = metric::kDropAt.number(metrics)) {
    lines.add({"First " + format_seconds(*at), scratch_rates_text(metric::kBeforeDrop.in(metrics))});
    lines.add({"After the drop", scratch_rates_text(metric::kAfterDrop.in(metrics))});
  } else {
    lines.add({"Drop in the rate", "none found"});
  }
  const auto drive_writes = metric::kDriveWritesPerDay.number(metrics);
  lines.add({"All day at this load", fmt::format("writes {}{}", metric::kWrittenPerDay.figure(metrics),
                                                 drive_writes ? fmt::format(": {} drive writes a day of {}",
                                                                            format_number(*drive_writes),
                                                                            metric::kCapacity.figure(metrics))
                                                              : "")});
  if (!drive_writes) lines.notes.emplace_back("--drive-capacity gives drive writes a day.");
  return {lines, latency_table({{"file write", metric::kFileWrite.in(metrics)},
                                {"file read", metric::kFileRead.in(metrics)}})};
}

std::vector<Metric> scratch_tracked(const Result& /*result*/) {
  return {metric::kWriteRate, metric::kReadRate, metric::kSustainedWriteRate,
          metric::kFileWrite.at(Percentile::p99)};
}

}  // namespace

const WorkloadReport& report() {
  static const WorkloadReport report = {.workload = "scratch",
                                        .scorers = {Scorer{.action = Action::run,
                                                           .score = score_scratch,
                                                           .describe = describe_scratch,
                                                           .headline = scratch_headline,
                                                           .tracked = scratch_tracked}},
                                        .tunables = {{"drive_capacity", Tunable::Bearing::none}},
                                        .answer = answer_for};
  return report;
}

}  // namespace stoker::scratch
