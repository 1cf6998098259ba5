// Vector search as one workload of a mix.
#include <fmt/core.h>

#include <cmath>

#include "reporting/metrics/mix_metrics.h"
#include "reporting/metrics/mix_report.h"
#include "workloads/vectordb/report/report.h"
#include "workloads/vectordb/report/score.h"

namespace stoker::vectordb {
namespace {

std::map<int64_t, uint64_t> failures_by_second(const Evidence& evidence) {
  std::map<int64_t, uint64_t> failures;
  for (const RankEvidence& rank : evidence.ranks) {
    if (!rank.workload.is_object() || rank.phases.empty()) continue;
    const auto own = rank.workload.get<VectorEvidence>();
    const int64_t late_s = std::llround(rank.phases.front().start_s);
    for (const VectorPoint& point : own.points) {
      for (const auto& [second, count] : point.failed_by_second) failures[late_s + second] += count;
    }
  }
  return failures;
}

void check_recall_in_mix(const mix::MemberRecord& member, Json& figures, std::vector<Finding>& findings) {
  const std::optional<double> recall = recall_so_far(member.together.value());
  mix::member_metric::kRecall.slot(figures) = recall;
  if (!recall || *recall >= kLeastRecall) return;
  findings.push_back(
      {kNoRecall, fmt::format("{} has a recall of {:.3f}, so its rate and latency mean nothing. Raise its "
                              "search_ef, or build the index again.",
                              member.name, *recall)});
}

}  // namespace

const MixReport kMixReport = {.work = "queries",
                              .failures = failures_by_second,
                              .failed_work = &kFailedQueries,
                              .assess = check_recall_in_mix,
                              .remark = at_recall};

}  // namespace stoker::vectordb
