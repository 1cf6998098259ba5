#include "reporting/rules/rule.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "reporting/rules/checkpoint_rules.h"
#include "reporting/rules/general_rules.h"
#include "reporting/rules/kvcache_rules.h"

namespace stoker {

const std::vector<Rule>& run_rules() {
  static const std::vector<Rule> rules = [] {
    const std::vector<std::vector<Rule>> tables = {
        // clang-format off
        general_rules(),
        checkpoint::rules(),
        kvcache::rules(),
        // clang-format on
    };
    std::vector<Rule> all;
    for (const auto& table : tables) all.insert(all.end(), table.begin(), table.end());
    return all;
  }();
  return rules;
}

void enforce_rules(const RunIdentity& run, const Plan& plan) {
  if (run.division == "whatif") return;
  std::vector<std::string> breaches;
  for (const Rule& rule : run_rules()) {
    if (rule.check_plan == nullptr || (!rule.workload.empty() && rule.workload != run.workload)) continue;
    const Ruling ruling = rule.check_plan(run, plan);
    if (ruling.status != Ruling::Status::fail) continue;
    breaches.push_back(fmt::format("rule {}: {}\n{}", rule.id, ruling.detail, ruling.fix));
  }
  if (!breaches.empty()) throw Refusal(join(breaches, "\n"), "No rule binds `stoker whatif`.");
}

}  // namespace stoker
