#include "reporting/metrics/scorer.h"

#include "reporting/metrics/mix/answer.h"
#include "reporting/metrics/mix_report.h"
#include "reporting/metrics/mix_score.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/workload_report.h"

namespace stoker {

const WorkloadReport& report_of(std::string_view workload) {
  static const WorkloadReport of_mixes = {
      .workload = mix::kWorkloadName, .scorers = {mix::scorer()}, .answer = mix::answer_for};
  static const WorkloadReport none;
  for (const WorkloadReport* report : workload_reports()) {
    if (report->workload == workload) return *report;
  }
  return workload == of_mixes.workload ? of_mixes : none;
}

const SearchReport& search_report_of(std::string_view workload, const Json& settings) {
  static constexpr SearchReport kDefaults;
  const SearchReport* own = report_of(workload).search;
  if (own == nullptr) return kDefaults;
  const SearchReport* other = own->other_kind != nullptr ? own->other_kind(settings) : nullptr;
  return other != nullptr ? *other : *own;
}

const MixReport& mix_report_of(std::string_view workload) {
  static constexpr MixReport kDefaults;
  const MixReport* own = report_of(workload).mix;
  return own != nullptr ? *own : kDefaults;
}

const Scorer* find_scorer(const std::string& workload, Action action) {
  const WorkloadReport& report = report_of(workload);
  for (const Scorer& scorer : report.scorers) {
    if (scorer.action == action) return &scorer;
  }
  return action == Action::search && !report.workload.empty() ? &search::scorer() : nullptr;
}

}  // namespace stoker
