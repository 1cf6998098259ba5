// The most users that the storage serves within a P99.
#include "workloads/kvcache/report/search.h"

#include "engine/base/text.h"
#include "reporting/metrics/search.h"
#include "workloads/kvcache/report/metrics.h"
#include "workloads/kvcache/report/report.h"
#include "workloads/kvcache/report/trace.h"

namespace stoker::kvcache {
namespace {

/// If the lightest probe failed without a late request, it was too short, and the storage is not to blame.
void carry_void_probe(const Evidence& evidence, const search::SearchEvidence& record, Score& score) {
  const search::Probes curve = search::curve_of(record);
  if (record.confirmed > 0 || curve.empty()) return;
  const search::Probe& lightest = *curve.front();
  if (lightest.p99_s() > lookup_number(evidence.plan.settings, "max_p99_s")) return;
  for (Finding finding : lightest.findings) {
    finding.message = replace_all(finding.message, "--duration", "--probe-time");
    if (effect_of(finding) == Effect::voids) add_once(score.findings, finding);
  }
}

void score_users(const Evidence& evidence, const search::SearchEvidence& record, Score& score) {
  const search::Probes runs = confirming_runs(record);
  metric::kMaxUsers.slot(score.metrics) = record.confirmed;
  set_mean(score.metrics, metric::kTokensAtLimit, runs, &search::Probe::value);
  set_target_and_traffic(evidence, record, score.metrics);
  metric::kCacheWait.slot(score.metrics) = worst_latency(runs);
  carry_void_probe(evidence, record, score);
}

std::vector<Metric> tracked_search_metrics() { return {metric::kMaxUsers, metric::kTokensAtLimit}; }

std::string most_users(const Result& result) {
  return search::loads_within_target(result, metric::kMaxUsers);
}

}  // namespace

const SearchReport kSearchReport = {.load = "user",
                                    .value = "tokens",
                                    .latency = "cache wait",
                                    .ceiling_flag = "--max-users",
                                    .value_chart = "Tokens a second against users",
                                    .load_axis = "Users",
                                    .value_axis = "Tokens a second",
                                    .score = score_users,
                                    .tracked = tracked_search_metrics,
                                    .answer = most_users,
                                    .other_kind = trace::search_report};

}  // namespace stoker::kvcache
