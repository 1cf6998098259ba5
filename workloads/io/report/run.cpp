#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/load_curve.h"
#include "reporting/metrics/merged.h"
#include "workloads/io/report/load.h"
#include "workloads/io/report/metrics.h"
#include "workloads/io/report/report.h"

namespace stoker::io {
namespace {

const FindingKind kDeviceUnfilled{
    "device_contents_unknown", Effect::informs,
    "A block device was read. It may answer for blocks that were never written without reading anything."};

/// Below this, lateness is the price of any timer.
constexpr double kPunctualS = 100e-6;

void judge_data(const Evidence& evidence, const Load& load, Score& score) {
  if (!evidence.run.store_kind().is_real) return;
  if (load.buffered && load.writes() && !load.sync) {
    score.findings.push_back(
        {kCacheServed,
         "The writes ended in this host's page cache, and no storage was waited for. Add "
         "--sync, or leave out --buffered."});
  }
  if (load.data_bytes < evidence.ranks[0].host.memory_bytes) {
    score.findings.push_back(
        {kSmallData,
         fmt::format("The data is only {}, which a cache in the storage could hold. To measure the "
                     "drives, use several times that cache's size.",
                     short_bytes(load.data_bytes))});
  }
  if (lookup(evidence.plan.tunables, kOnDevice) == true) {
    score.findings.push_back({kDeviceUnfilled,
                              "A drive answers for blocks that were never written, or were trimmed, without "
                              "reading them. These figures hold only if the device is full of data."});
  }
}

void judge_arrivals(const Evidence& evidence, const Histogram& requests, double seconds, Score& score) {
  Backlog backlog;
  for (const RankEvidence& rank : evidence.ranks) backlog += rank.workload.get<Backlog>();
  const auto due = static_cast<double>(backlog.sent + backlog.unsent);
  const double span_s = lookup_number(evidence.plan.tunables, "io.duration").value_or(seconds);
  const Histogram delays = evidence.latency(kSendDelays);
  metric::kOffered.slot(score.metrics) = ratio(due, span_s);
  metric::kUnsent.slot(score.metrics) = backlog.unsent;
  metric::kBacklog.slot(score.metrics) = backlog.most;
  metric::kSendDelay.slot(score.metrics) = latency_summary(delays);

  // However well the rest kept up, the last requests end after they are due, and may have come in a bunch.
  const double allowed_s = span_s * (1 + std::max(0.02, 1 / std::sqrt(due))) + 2 * requests.min_s() + 0.01;
  const double needed_s = ratio(seconds * due, static_cast<double>(requests.count())).value_or(2 * allowed_s);
  score.demand_met = needed_s <= allowed_s;

  const double late_s = delays.quantile_s(0.99);
  const bool is_behind = late_s > kPunctualS && late_s > requests.quantile_s(0.99) / 4;
  if (is_behind) {
    score.findings.push_back(
        {load_curve::kClientBehind,
         fmt::format(
             "The client fell behind: it sent one request in a hundred {} or more after its time, and that "
             "is a part of the latency. Give it idle cores, or raise --threads.",
             format_seconds(late_s))});
  }
  if (score.demand_met) return;
  score.findings.push_back(
      {load_curve::kRateNotMet,
       fmt::format(
           "{} requests a second were served of the {} that arrived. Up to {} waited, and {} were never "
           "sent, so the latency grew with the length of the run. Lower --rate.",
           format_number(due / needed_s), format_number(due / span_s), format_count(backlog.most),
           format_count(backlog.unsent))});
  // A client that is late by this much never got to the last requests.
  const bool ran_out_of_time = is_behind && delays.max_s() >= span_s * (1 - allowed_s / needed_s);
  if (ran_out_of_time || hindrance_of(evidence).explains_rate(allowed_s, needed_s))
    score.findings.push_back(miss_explained());
}

Score score_run(const Evidence& evidence) {
  const auto load = evidence.plan.settings.get<Load>();
  const Phase phase = merged_phases(evidence).at(0);
  const auto per_second = [&](uint64_t count) { return ratio(static_cast<double>(count), phase.duration_s); };
  const Histogram reads = evidence.latency(kReadTimes);
  const Histogram writes = evidence.latency(kWriteTimes);
  Histogram requests = reads;
  requests.merge(writes);
  Score score{.metrics = metrics_of({{metric::kIops, per_second(requests.count())},
                                     {metric::kReadIops, per_second(reads.count())},
                                     {metric::kWriteIops, per_second(writes.count())},
                                     {metric::kRate, per_second(phase.read_bytes + phase.write_bytes)},
                                     {metric::kReadRate, per_second(phase.read_bytes)},
                                     {metric::kWriteRate, per_second(phase.write_bytes)},
                                     {metric::kReadBytes, phase.read_bytes},
                                     {metric::kWriteBytes, phase.write_bytes},
                                     {metric::kDuration, phase.duration_s},
                                     {metric::kDataBytes, load.data_bytes},
                                     {metric::kBlockBytes, load.block_bytes},
                                     {metric::kRead, latency_summary(reads)},
                                     {metric::kWrite, latency_summary(writes)},
                                     {metric::kRequest, latency_summary(requests)}})};
  const auto add_calls = [&](bool made, const char* name, const Metric& rate, const Metric& latency) {
    const Histogram calls = made ? evidence.latency(name) : Histogram();
    rate.slot(score.metrics) = calls.count() > 0 ? per_second(calls.count()) : std::nullopt;
    latency.slot(score.metrics) = latency_summary(calls);
  };
  add_calls(load.open_each, "open", metric::kOpens, metric::kOpen);
  add_calls(load.sync, "sync", metric::kFlushes, metric::kFlush);
  if (load.rate) judge_arrivals(evidence, requests, phase.duration_s, score);
  judge_data(evidence, load, score);
  return score;
}

std::string run_headline(const Result& result) {
  return fmt::format(
      "{} IOPS, {}, P99 {}, on {}", format_number(metric::kIops.number(result.metrics).value_or(0)),
      metric::kRate.figure(result.metrics), metric::kRequest.at(Percentile::p99).figure(result.metrics),
      short_bytes(metric::kDataBytes.count(result.metrics)));
}

Tables describe_run(const Result& result) {
  const Json& metrics = result.metrics;
  const auto load = result.settings.get<Load>();
  const auto figure = [&](const Metric& rate) { return format_number(rate.number(metrics).value_or(0)); };
  Table lines;
  lines.add({"IOPS",
             figure(metric::kIops) + (load.reads() && load.writes()
                                          ? fmt::format(": {} reads and {} writes", figure(metric::kReadIops),
                                                        figure(metric::kWriteIops))
                                          : "")});
  for (const ListedMetric* rate : {&metric::kRate, &metric::kOpens, &metric::kFlushes}) {
    if (rate->number(metrics)) lines.add({rate->label, rate->figure(metrics)});
  }
  lines.add({"Data", short_bytes(load.data_bytes)});
  if (load.rate) {
    lines.add({"Offered",
               fmt::format("{}; at most {} waited, and {} were never sent", metric::kOffered.figure(metrics),
                           metric::kBacklog.figure(metrics), metric::kUnsent.figure(metrics))});
  }
  std::vector<LatencyRow> rows;
  for (const ListedMetric* latency :
       {&metric::kRead, &metric::kWrite, &metric::kOpen, &metric::kFlush, &metric::kSendDelay})
    rows.push_back({latency->label, latency->in(metrics)});
  return {lines, latency_table(rows)};
}

std::vector<Metric> tracked_of_run(const Result& /*result*/) {
  return {metric::kIops,
          metric::kRate,
          metric::kRead.at(Percentile::p50),
          metric::kRead.at(Percentile::p99),
          metric::kWrite.at(Percentile::p50),
          metric::kWrite.at(Percentile::p99),
          metric::kOpen.at(Percentile::p50),
          metric::kFlush.at(Percentile::p50)};
}

}  // namespace

Scorer run_scorer() {
  return {.action = Action::run,
          .score = score_run,
          .describe = describe_run,
          .headline = run_headline,
          .tracked = tracked_of_run,
          .title = load_title,
          .has_criterion = [](const Result& result) { return result.settings.get<Load>().rate.has_value(); }};
}

}  // namespace stoker::io
