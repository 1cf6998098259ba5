#include "workloads/vectordb/report/report.h"

#include "reporting/metrics/method.h"
#include "workloads/vectordb/report/rules.h"
#include "workloads/vectordb/report/score.h"

namespace stoker::vectordb {
namespace {

Arrivals arrivals_of_queries(const Evidence& evidence, const RankEvidence& /*rank*/) {
  return lookup_number(evidence.plan.tunables, "arrival_rate") ? Arrivals::paced : Arrivals::closed_loop;
}

std::vector<MethodChange> query_method_changes() {
  return {{2, "sends queries at random times at a set rate, where they came at even intervals",
           [](const Result& earlier, const Result& /*later*/, const Metric* metric) {
             return lookup_number(earlier.tunables, "arrival_rate") &&
                    (metric == nullptr || metric->role == Metric::Role::latency);
           }}};
}

}  // namespace

const WorkloadReport& report() {
  using enum Tunable::Bearing;
  static const WorkloadReport report = {
      .workload = "vectordb",
      .scorers = {datagen_scorer(), run_scorer()},
      .rules = rules,
      .submission = &submission(),
      .search = &kSearchReport,
      .mix = &kMixReport,
      .trade_off = &kRecallAgainstRate,
      .tunables = {{"storage_root", none}, {"runtime", none}, {"queries", none}},
      .method_changes = query_method_changes,
      .arrivals = arrivals_of_queries,
      .answer = answer_for};
  return report;
}

}  // namespace stoker::vectordb
