// The most queries that are answered within a P99 and at a recall.
#include "workloads/vectordb/report/search.h"

#include <fmt/core.h>

#include "engine/base/units.h"
#include "reporting/metrics/load_curve.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/search_metrics.h"
#include "reporting/text/table.h"
#include "workloads/vectordb/report/metrics.h"
#include "workloads/vectordb/report/report.h"

namespace stoker::vectordb {
namespace {

constexpr const char* kLimitedByRecall = "recall";

void score_clients(const Evidence& evidence, const search::SearchEvidence& record, Score& score) {
  const search::Probes runs = confirming_runs(record);
  Json& metrics = score.metrics;
  set_mean(metrics, metric::kMaxQps, runs, &search::Probe::value);
  metric::kQps.slot(metrics) = metric::kMaxQps.number(metrics);
  // If no load keeps the P99, the limit is known to be 0, and a nightly history must see it fall.
  if (runs.empty() && !curve_of(record).empty()) metric::kMaxQps.slot(metrics) = 0;
  metric::kClients.slot(metrics) = record.confirmed;
  search::metric::kMaxP99.slot(metrics) = lookup(evidence.plan.settings, "max_p99_s");
  metric::kMinRecall.slot(metrics) = lookup(evidence.plan.settings, "min_recall");
  set_mean(metrics, metric::kReadRate, runs, &search::Probe::bytes_per_s);
  metric::kQueryLatency.slot(metrics) = worst_latency(runs);
  if (!probes_of(record, load_curve::kOffered).empty()) {
    metrics[load_curve::kBesideOwnCurve] =
        load_curve::score(record, "queries/s", metric::kQps, search::metric::kMaxP99.number(metrics));
  }
  for (const search::Probe* probe : probes_of(record, search::kRecall)) {
    metric::kLists.slot(metrics).push_back(metrics_of(
        {{metric::kList, probe->list}, {metric::kRecall, probe->recall}, {metric::kQps, probe->value}}));
    metric::kList.slot(metrics) = probe->list;
    metric::kRecall.slot(metrics) = probe->recall;
  }
}

std::vector<Metric> tracked_search_metrics() { return {metric::kMaxQps, metric::kRecall}; }

/// No load is tried unless some list reaches the recall.
std::optional<search::Limit> blame_recall(const search::SearchEvidence& record, const Json& metrics) {
  if (!curve_of(record).empty()) return std::nullopt;
  return search::Limit{
      kLimitedByRecall,
      fmt::format("The longest list, {}, reaches a recall of only {}. Lower --min-recall, give a "
                  "longer --search-ef, or build a better index.",
                  metric::kList.figure(metrics), metric::kRecall.figure(metrics))};
}

std::string most_queries(const Result& result) {
  if (search::metric::kLimitedBy.in(result.metrics) == kLimitedByRecall) return "no list reaches the recall";
  const auto qps = metric::kQps.number(result.metrics);
  if (!qps) return "no queries " + search::within_target(result);
  return fmt::format("{}{} queries/s {}", search::at_least(result, kLimitNotReached), format_number(*qps),
                     search::within_target(result));
}

void add_load_and_recall(const Result& result, Table& table) {
  const Json& metrics = result.metrics;
  if (metric::kQps.number(metrics)) table.add({"Load", plural(metric::kClients.count(metrics), "client")});
  if (metric::kRecall.number(metrics))
    table.add({"Recall", fmt::format("{} with a list of {}", metric::kRecall.figure(metrics),
                                     metric::kList.figure(metrics))});
}

std::string recall_aside(const Result& result) {
  return metric::kRecall.number(result.metrics) ? "recall " + metric::kRecall.figure(result.metrics) : "";
}

std::string describe_list_tried(const search::Probe& probe) {
  return fmt::format("a list of {}: recall {}", probe.list.value_or(0),
                     format_figure(probe.recall, Unit::fraction));
}

}  // namespace

const SearchReport kSearchReport = {.load = "client",
                                    .value = "queries",
                                    .latency = "query",
                                    .ceiling_flag = "--max-clients",
                                    .value_chart = "Queries a second against load",
                                    .load_axis = "Query clients",
                                    .value_axis = "Queries a second",
                                    .score = score_clients,
                                    .tracked = tracked_search_metrics,
                                    .limit_without_miss = blame_recall,
                                    .answer = most_queries,
                                    .add_details = add_load_and_recall,
                                    .aside = recall_aside,
                                    .describe_step = describe_list_tried};

const TradeOff kRecallAgainstRate = {
    .title = "Recall against queries a second",
    .caption = "A rate counts only at its recall. Up and to the right is better.",
    .rate_axis = "Queries a second",
    .rate = metric::kQps,
    .quality = metric::kRecall,
    .run_sweep = metric::kCurve,
    .search_sweep = metric::kLists};

}  // namespace stoker::vectordb
