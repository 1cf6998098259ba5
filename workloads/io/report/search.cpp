// The most IOPS, and latency against load below that.
#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/load_curve.h"
#include "reporting/metrics/search_metrics.h"
#include "workloads/io/report/load.h"
#include "workloads/io/report/metrics.h"
#include "workloads/io/report/report.h"

namespace stoker::io {
namespace {

constexpr const char* kLoadUnit = "IOPS";

search::Limit limit_of(const search::SearchEvidence& record, const search::Probe& most, const Load& load) {
  // From here on, moving the bytes costs most storage more than the request does.
  constexpr uint64_t kLargeBlock = 64 * kKiB;
  if (most.client_limited) return {"client", "The limit is the client: its processors were busy."};
  if (!record.saturated) {
    return {"flag",
            fmt::format("IOPS still rose at a depth of {}, so the limit may be higher. Raise --max-depth.",
                        format_count(record.confirmed))};
  }
  const bool by_bytes = load.block_bytes >= kLargeBlock;
  return {by_bytes ? "bandwidth" : "iops",
          fmt::format("The limit is {}: beyond a depth of {}, further requests only queue.",
                      by_bytes ? "bandwidth" : "IOPS", format_count(record.confirmed))};
}

/// A dip during the run that found the most shows when the loads that are offered later get more.
std::optional<search::Limit> limit_passed(const search::SearchEvidence& record, const search::Probe& most) {
  constexpr double kBeyondNoise = 1.07;
  double served = 0;
  for (const search::Probe* offer : search::probes_of(record, load_curve::kOffered))
    served = std::max(served, offer->value.value_or(0));
  if (most.client_limited || !record.saturated || served <= kBeyondNoise * most.value.value_or(0))
    return std::nullopt;
  return search::Limit{
      "unsteady",
      fmt::format(
          "The storage later served {} IOPS, more than the most that was found, so its limit is higher. "
          "Run the search again, with a longer --probe-time.",
          format_number(served))};
}

/// Whether the load might have held, had the client been on time.
bool is_clients_miss(const search::Probe& probe, double max_p99_s) {
  const double late_s = metric::kSendDelay.at(Percentile::p99).number(probe.workload).value_or(0);
  const bool is_late = has_finding(probe.findings, load_curve::kClientBehind);
  return has_finding(probe.findings, kMissExplained) ||
         (is_late && probe.p99_s().value_or(0) - late_s <= max_p99_s);
}

void judge_curve(const search::SearchEvidence& record, std::optional<double> max_p99_s, Score& score) {
  const search::Probes offers = search::probes_of(record, load_curve::kOffered);
  const auto late = std::ranges::count_if(offers, [](const search::Probe* probe) {
    return has_finding(probe->findings, load_curve::kClientBehind);
  });
  // The last narrowing that missed is the load just above the answer.
  bool explained = false;
  for (const search::Probe* probe : search::probes_of(record, load_curve::kNarrowing)) {
    if (!probe->passed) explained = is_clients_miss(*probe, max_p99_s.value_or(0));
  }
  if (explained || 3 * late > std::ssize(offers)) {
    score.findings.push_back(
        {load_curve::kClientBehind,
         "At some loads the client sent requests late, and that is a part of their latency. "
         "Give it idle cores, or raise --threads."});
  }
  if (load_curve::kMostWithinP99.number(score.metrics) != 0) return;
  score.findings.push_back({search::kNoLoadHeld, "Not even the lightest load kept the P99."});
  if (explained) score.findings.push_back(miss_explained());
}

Score score_curve(const Evidence& evidence) {
  const auto record = evidence.ranks.at(0).workload.get<search::SearchEvidence>();
  const auto load = evidence.plan.settings.get<Load>();
  const search::Probe& most = *search::probes_of(record, search::kSaturated).at(0);
  const search::Probe& alone = *search::probes_of(record, search::kRamp).at(0);
  const std::optional<double> max_p99_s = lookup_number(evidence.plan.settings, "max_p99_s");
  const std::optional<search::Limit> passed = limit_passed(record, most);
  const search::Limit limit = passed.value_or(limit_of(record, most, load));
  // Polling for the next arrival keeps a core busy. Only the run that found the most tells of the client.
  Score score{.metrics = load_curve::score(record, kLoadUnit, metric::kIops, max_p99_s), .demand_met = true};
  score.metrics.update(metrics_of({{metric::kMaxIops, most.value},
                                   {metric::kDepth, record.confirmed},
                                   {metric::kRate, most.bytes_per_s},
                                   {metric::kDataBytes, load.data_bytes},
                                   {metric::kBlockBytes, load.block_bytes},
                                   {metric::kUnloaded, alone.latency_s},
                                   {search::metric::kUnloadedP99, alone.p99_s()},
                                   {search::metric::kMaxP99, max_p99_s},
                                   {search::metric::kLimitedBy, limit.cause},
                                   {search::metric::kProbes, record.probes.size()}}));
  score.findings.push_back({limit.was_reached() && !passed ? kLimitFound : kLimitNotReached, limit.message});
  for (const Finding& finding : most.findings) add_once(score.findings, finding);
  judge_curve(record, max_p99_s, score);
  return score;
}

std::string most_iops(const Result& result) {
  return fmt::format("{}{} IOPS", search::at_least(result, kLimitNotReached),
                     format_number(metric::kMaxIops.number(result.metrics).value_or(0)));
}

std::string curve_headline(const Result& result) {
  const Json& metrics = result.metrics;
  std::string text = most_iops(result);
  if (const auto knee = load_curve::kKnee.number(metrics)) text += ", knee at " + format_number(*knee);
  if (const auto held = load_curve::kMostWithinP99.number(metrics))
    text += fmt::format(", {} {}", format_number(*held), search::within_target(result));
  return fmt::format("{}, on {}", text, short_bytes(metric::kDataBytes.count(metrics)));
}

Tables describe_curve(const Result& result) {
  const Json& metrics = result.metrics;
  Table lines;
  lines.add({"Most", fmt::format("{}, {}, at depth {}", most_iops(result), metric::kRate.figure(metrics),
                                 metric::kDepth.figure(metrics))});
  lines.add(
      {"At depth 1", fmt::format("P50 {}, P99 {}", metric::kUnloaded.at(Percentile::p50).figure(metrics),
                                 metric::kUnloaded.at(Percentile::p99).figure(metrics))});
  lines.add({"Data", short_bytes(metric::kDataBytes.count(metrics))});
  return {lines, load_curve::table_of(result)};
}

std::vector<Metric> tracked_of_curve(const Result& /*result*/) {
  return {metric::kMaxIops, load_curve::kMostWithinP99, metric::kUnloaded.at(Percentile::p50),
          search::metric::kUnloadedP99};
}

std::string describe_depth(const search::Probe& probe) {
  return fmt::format("{}depth {}: {} IOPS, P99 {}", probe.kind == search::kSaturated ? "confirming " : "",
                     format_count(probe.load), format_number(probe.value.value_or(0)),
                     format_figure(probe.p99_s(), Unit::seconds));
}

}  // namespace

const SearchReport kSearchReport = {.load = "request",
                                    .value = kLoadUnit,
                                    .ceiling_flag = "--max-depth",
                                    .value_chart = "IOPS against load",
                                    .load_axis = "IOPS offered",
                                    .value_axis = "IOPS served",
                                    .describe_step = describe_depth};

Scorer search_scorer() {
  return {.action = Action::search,
          .score = score_curve,
          .describe = describe_curve,
          .headline = curve_headline,
          .tracked = tracked_of_curve,
          .title = load_title,
          .has_criterion = [](const Result& result) {
            return search::metric::kMaxP99.number(result.metrics).has_value();
          }};
}

}  // namespace stoker::io
