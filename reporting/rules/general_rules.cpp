#include "reporting/rules/general_rules.h"

#include <algorithm>

#include "reporting/catalog/submission_spec.h"
#include "reporting/metrics/workload_report.h"

namespace stoker {
namespace {

Ruling results_lie_apart(const RunIdentity& run, const Plan& /*plan*/) {
  if (!run.shares_results_file_system)
    return Ruling::not_applicable("no run recorded a file system for its data.");
  if (!*run.shares_results_file_system)
    return Ruling::pass("the results lie on another file system than the data.");
  return Ruling::fail(
      "the results share a file system with the data, so saving them loads the storage under test.",
      "Put --results-dir on another file system. --skip-fs-separation-gate runs anyway, "
      "but such a run never validates.");
}

}  // namespace

std::map<std::string, uint64_t> units_by_host(const Plan& plan) {
  std::map<std::string, uint64_t> units;
  for (size_t rank = 0; rank < plan.hosts.size() && rank < plan.units.size(); ++rank)
    units[plan.hosts[rank].name] += plan.units[rank];
  return units;
}

Ruling one_folder_a_host(const RunIdentity& /*run*/, const Plan& plan) {
  if (std::ranges::all_of(plan.folders, [](const auto& own) { return own.size() <= 1; }))
    return Ruling::pass("the data has one folder.");
  return Ruling::fail("the data is spread over a list of folders, and mlpstorage takes one.",
                      "Name one folder. Join several drives below it, as with a RAID.");
}

Ruling hosts_share_folder(const RunIdentity& /*run*/, const Plan& plan) {
  if (plan.folders.size() < 2) return Ruling::not_applicable("no run has several hosts' folders to judge.");
  if (std::ranges::count(plan.folders, plan.folders[0]) == std::ssize(plan.folders))
    return Ruling::pass("all hosts use the same folder.");
  return Ruling::fail("the hosts have folders of their own, and mlpstorage wants one that all of them see.",
                      "Name one shared folder, without {host}.");
}

std::vector<Rule> general_rules() {
  std::vector<Rule> rules;
  for (const WorkloadReport* report : workload_reports()) {
    const std::string id(submission_of(report->workload).separation_rule);
    if (!id.empty())
      rules.push_back({id, std::string(report->workload), "Data and results lie apart", results_lie_apart});
  }
  return rules;
}

}  // namespace stoker
