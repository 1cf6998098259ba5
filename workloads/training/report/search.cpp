// The most accelerators that the storage keeps busy, and the rate at which its reads level off.
#include "workloads/training/report/search.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/search.h"
#include "reporting/text/table.h"
#include "workloads/training/report/metrics.h"
#include "workloads/training/report/official.h"
#include "workloads/training/report/official_metrics.h"
#include "workloads/training/report/report.h"
#include "workloads/training/report/score.h"

namespace stoker::training {
namespace {

using search::Limit;
using search::Probe;
using search::Probes;
using search::SearchEvidence;

/// Whether the client held back most of the runs without compute.
bool saturation_was_client_limited(const SearchEvidence& record) {
  const Probes repeats = probes_of(record, search::kSaturated);
  return 2 * std::ranges::count(repeats, true, &Probe::client_limited) > std::ssize(repeats);
}

void add_saturation(const Evidence& evidence, const SearchEvidence& record, Score& score) {
  const Probes repeats = probes_of(record, search::kSaturated);
  const double each = metric::kAcceleratorRate.number(evidence.plan.sizing).value_or(0);
  set_mean(score.metrics, metric::kSaturatedRate, repeats, &Probe::bytes_per_s);
  set_mean(score.metrics, metric::kAcceleratorsWorth, repeats,
           [&](const Probe& probe) { return ratio(probe.bytes_per_s.value_or(0), each); });
  metric::kAcceleratorRate.slot(score.metrics) = each;
  Json& ramp = metric::kRamp.slot(score.metrics) = Json::array();
  for (const Probe* probe : probes_of(record, search::kRamp))
    ramp.push_back(
        {{"depth", probe->load}, {"bytes_per_s", probe->bytes_per_s}, {"latency_p99_s", probe->p99_s()}});
  if (saturation_was_client_limited(record)) {
    score.findings.push_back(
        {kClientLimited,
         "The client's processors were the limit of the saturated rate, so the storage may "
         "do better. Add cores or hosts."});
  } else if (!record.saturated) {
    score.findings.push_back(
        {kNotSaturated,
         "The rate still rose with the most readers that could be tried, so the saturated "
         "rate is a lower bound. Use a larger dataset or --max-accelerators."});
  }
}

void score_accelerators(const Evidence& evidence, const SearchEvidence& record, Score& score) {
  const Probes runs = confirming_runs(record);
  Json& metrics = score.metrics;
  metric::kMaxAccelerators.slot(metrics) = record.confirmed;
  add_saturation(evidence, record, score);
  metric::kAuFloor.slot(metrics) = 100 * lookup_number(evidence.plan.settings, "metric.au").value_or(0);
  set_mean(metrics, metric::kAu, runs, &Probe::value);
  set_mean(metrics, metric::kReadRate, runs, &Probe::bytes_per_s);
  metric::kSampleRead.slot(metrics) = worst_latency(runs);
  predict_official_search(record, score);
  if (!runs.empty() && runs.back()->sustained_au_percent) {
    score.findings.push_back(
        {kShortEpoch,
         "The confirming run was short enough for its prefetch to flatter AU, so loads were "
         "also held to what the reads could keep up. More files or --probe-time help."});
  }
}

/// Nothing if the storage has more to give than `accelerators` ask for, with `margin` to spare.
std::optional<Limit> blame_saturation(const SearchEvidence& record, const Json& metrics,
                                      uint64_t accelerators, double margin) {
  const auto saturated = metric::kSaturatedRate.number(metrics);
  const double demand =
      static_cast<double>(accelerators) * metric::kAcceleratorRate.number(metrics).value_or(0);
  if (!record.saturated || !saturated || *saturated >= margin * demand) return std::nullopt;
  const std::string figures = fmt::format("the demand is {}, and reads level off at {}.", format_rate(demand),
                                          format_rate(*saturated));
  if (saturation_was_client_limited(record)) return Limit{"client", "the client: " + figures};
  if (const auto opens = blame_opens(*probes_of(record, search::kSaturated).back()))
    return Limit{"opens", *opens + ": " + figures};
  return blame_throughput(*probes_of(record, search::kSaturated).back(), figures);
}

std::optional<Limit> foresee_limit(const SearchEvidence& record, const Json& metrics) {
  const uint64_t next = record.confirmed + record.step;
  auto limit = blame_saturation(record, metrics, next, metric::kAuFloor.number(metrics).value_or(0) / 100);
  if (limit)
    limit->message =
        fmt::format("{} would fail. The limit is {}", plural(next, "accelerator"), limit->message);
  return limit;
}

Limit blame_low_au(const SearchEvidence& record, const Json& metrics, const Probe& failed) {
  // Queues grow long before storage is quite full.
  constexpr double kNearlyFull = 1.1;
  if (auto limit = blame_saturation(record, metrics, failed.load, failed.client_limited ? 1 : kNearlyFull))
    return *limit;
  const bool reads_fall_short = failed.sustained_au_percent.value_or(100) < metric::kAuFloor.number(metrics);
  if (failed.client_limited && !reads_fall_short)
    return {"client", "the client: its processors were busy, or its timers late."};
  constexpr const char* kFix = "The storage has more to give; raise reader.read_threads.";
  if (const auto opens = blame_opens(failed)) return {"opens", fmt::format("{}. {}", *opens, kFix)};
  return {"latency", fmt::format("latency: a sample takes {} to read (P50). {}",
                                 figure_at(failed.latency_s, "p50", Unit::seconds), kFix)};
}

std::string most_accelerators(const Result& result) {
  return fmt::format("{}{} × {}", search::at_least(result, kLimitNotReached),
                     metric::kMaxAccelerators.figure(result.metrics),
                     printable(lookup_text(result.settings, "accelerator")));
}

void add_saturated_row(const Result& result, Table& table) {
  if (!metric::kSaturatedRate.number(result.metrics)) return;
  table.add({"Saturated",
             fmt::format("{}{}, or {} accelerators' worth", search::at_least(result, kNotSaturated),
                         metric::kSaturatedRate.figure(result.metrics),
                         format_number(metric::kAcceleratorsWorth.number(result.metrics).value_or(0)))});
}

void add_search_details(const Result& result, Table& table) {
  add_saturated_row(result, table);
  add_official_rows(result, table);
}

std::string saturated_aside(const Result& result) {
  return metric::kSaturatedRate.number(result.metrics)
             ? "saturated at " + metric::kSaturatedRate.figure(result.metrics)
             : "";
}

std::string describe_readers_alone(const Probe& probe) {
  return fmt::format("the readers of {}, without compute: {}", plural(probe.load, "accelerator"),
                     format_figure(probe.bytes_per_s, Unit::bytes_per_s));
}

std::vector<Metric> tracked_search_metrics() {
  return {metric::kSaturatedRate, metric::kAcceleratorsWorth, metric::kMaxAccelerators};
}

}  // namespace

const SearchReport kSearchReport = {.load = "accelerator",
                                    .value = "AU",
                                    .unit = Unit::percent,
                                    .latency = "sample read",
                                    .ceiling_flag = "--max-accelerators",
                                    .value_chart = "AU against accelerators",
                                    .latency_chart = "P99 against accelerators",
                                    .load_axis = "Accelerators",
                                    .value_axis = "AU",
                                    .floor = &metric::kAuFloor,
                                    .run_value = &metric::kAu,
                                    .official_load = &metric::kOfficialAccelerators,
                                    .score = score_accelerators,
                                    .tracked = tracked_search_metrics,
                                    .limit_without_miss = foresee_limit,
                                    .blame = blame_low_au,
                                    .answer = most_accelerators,
                                    .add_details = add_search_details,
                                    .aside = saturated_aside,
                                    .describe_step = describe_readers_alone};

}  // namespace stoker::training
