#include "workloads/kvcache/report/report.h"

#include "engine/base/text.h"
#include "reporting/metrics/mix_report.h"
#include "workloads/kvcache/report/metrics.h"
#include "workloads/kvcache/report/rules.h"
#include "workloads/kvcache/report/score.h"
#include "workloads/kvcache/report/trace.h"

namespace stoker::kvcache {
namespace {

constexpr MixReport kMixReport = {.work = "tokens"};

bool reached_capacity(const Result& run) {
  return has_finding(run.findings, kObjectsEvicted) || has_finding(run.findings, kCapacityLimited);
}

/// Users arrive on their own clock.
Arrivals arrivals_of_users(const Evidence& /*evidence*/, const RankEvidence& /*rank*/) {
  return Arrivals::all_counted;
}

/// Saved evidence has the option only in the phase's name: "option 2, trial 1 of 3".
std::string power_part_of_trial(const Phase& phase) {
  const std::vector<std::string> words = split(phase.name, " ,");
  return words.size() > 1 && words[0] == "option" ? "option_" + words[1] : "";
}

std::string power_part_of_option(const std::string& key) {
  const std::vector<std::string> steps = split(key, ".");
  return steps.size() > 2 && steps[0] == metric::kOptions.key ? "option_" + steps[1] : "";
}

}  // namespace

const WorkloadReport& report() {
  static const WorkloadReport report = {
      .workload = "kvcache",
      .scorers = {scorer(), {.action = Action::datasize, .describe = trace::describe_sizes}},
      .rules = rules,
      .submission = &submission(),
      .search = &kSearchReport,
      .mix = &kMixReport,
      .tunables = {{.key = "storage_capacity_bytes", .was_reached = reached_capacity}},
      .arrivals = arrivals_of_users,
      .power_part_of_phase = power_part_of_trial,
      .power_part_of_metric = power_part_of_option,
      .answer = answer_for};
  return report;
}

}  // namespace stoker::kvcache
