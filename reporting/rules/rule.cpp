#include "reporting/rules/rule.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "reporting/rules/checkpoint_rules.h"
#include "reporting/rules/general_rules.h"
#include "reporting/rules/kvcache_rules.h"
#include "reporting/rules/training_rules.h"
#include "reporting/rules/vectordb_rules.h"

namespace stoker {
namespace {

std::string describe_breaches(const RulesBroken::Breaches& breaches) {
  std::vector<std::string> lines;
  for (const auto& [rule, ruling] : breaches) {
    lines.push_back(fmt::format("rule {}: {}\n{}", rule->id, ruling.detail, ruling.fix));
  }
  return join(lines, "\n");
}

}  // namespace

RulesBroken::RulesBroken(Breaches breaches)
    : Refusal(describe_breaches(breaches), "No rule binds `stoker whatif`."),
      breaches_(std::move(breaches)) {}

const std::vector<Rule>& run_rules() {
  static const std::vector<Rule> rules = [] {
    const std::vector<std::vector<Rule>> tables = {
        general_rules(), training::rules(), checkpoint::rules(), vectordb::rules(), kvcache::rules(),
    };
    std::vector<Rule> all;
    for (const auto& table : tables) all.insert(all.end(), table.begin(), table.end());
    return all;
  }();
  return rules;
}

void enforce_rules(const RunIdentity& run, const Plan& plan) {
  if (run.division == "whatif") return;
  RulesBroken::Breaches breaches;
  for (const Rule& rule : run_rules()) {
    if (rule.check_plan == nullptr || rule.workload != run.workload) continue;
    const Ruling ruling = rule.check_plan(run, plan);
    if (ruling.status == Ruling::Status::fail) breaches.emplace_back(&rule, ruling);
  }
  if (!breaches.empty()) throw RulesBroken(std::move(breaches));
}

}  // namespace stoker
