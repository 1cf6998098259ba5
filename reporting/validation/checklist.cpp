#include "reporting/validation/checklist.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/text/figures.h"

namespace stoker {
namespace {

/// 2.1.9 comes before 2.1.17, and any number before a name.
std::vector<int64_t> rule_order(const RuleLine& line) {
  std::vector<int64_t> order;
  for (const std::string& part : split(line.id, ".")) order.push_back(parse_integer(part).value_or(1000));
  return order;
}

std::string breach_places(const RuleLine::Breach& breach) {
  const size_t others = breach.places.size() - 1;
  return breach.places.front() + (others > 0 ? fmt::format(" and {} more", others) : "");
}

std::string rule_line_text(const RuleLine& line) {
  constexpr size_t kMostBreachesShown = 5;
  constexpr std::array kMarks = {"pass", "FAIL", "n/a", "-"};
  const std::string lead = fmt::format("{:<5} {:<8} ", kMarks.at(static_cast<size_t>(line.status)), line.id);

  const std::string indent(lead.size(), ' ');
  std::string text = printable(fmt::format("{}{}: {}", lead, line.title, line.detail)) + "\n";
  const size_t shown = std::min(line.breaches.size(), kMostBreachesShown);
  for (size_t i = 0; i < shown; ++i) {
    const RuleLine::Breach& breach = line.breaches[i];
    if (i > 0) text += indent + printable(breach.detail) + "\n";
    text += fmt::format("{}  in {}\n", indent, printable(breach_places(breach)));
    const bool fix_follows = i + 1 < shown && line.breaches[i + 1].fix == breach.fix;
    if (!fix_follows && !breach.fix.empty())
      text += wrap(indent + "Fix: ", printable(replace_all(breach.fix, "\n", " ")));
  }
  if (line.breaches.size() > kMostBreachesShown) {
    text += fmt::format("{}--json lists {} more.\n", indent, line.breaches.size() - kMostBreachesShown);
  }
  return text;
}

}  // namespace

std::string_view name_of(RuleLine::Status status) {
  constexpr std::array<std::string_view, 4> kNames = {"pass", "fail", "not applicable",
                                                      "not met: unofficial"};
  return kNames.at(static_cast<size_t>(status));
}

RuleLine& Checklist::line(const std::string& id) {
  const auto found = std::ranges::find(lines_, id, &RuleLine::id);
  return found != lines_.end() ? *found : lines_.emplace_back(RuleLine{.id = id});
}

void Checklist::declare(const std::string& id, const std::string& title, const std::string& unless_judged) {
  RuleLine& rule = line(id);
  if (rule.title.empty()) rule.title = title;
  if (rule.detail.empty()) rule.detail = unless_judged;
}

void Checklist::declare_unofficial(const std::string& id, const std::string& title) {
  declare(id, title,
          fmt::format("{}. Stoker is not MLCommons' code.", name_of(RuleLine::Status::unofficial)));
  line(id).status = RuleLine::Status::unofficial;
}

void Checklist::record(const std::string& id, const std::string& place, const Ruling& ruling) {
  RuleLine& rule = line(id);
  if (ruling.status == Ruling::Status::not_applicable) {
    if (rule.status == RuleLine::Status::not_applicable) rule.detail = ruling.detail;
    return;
  }
  ++rule.checked;
  const bool outweighs_warning = !rule.warns || ruling.status == Ruling::Status::fail;
  if (rule.status != RuleLine::Status::fail && outweighs_warning) rule.detail = ruling.detail;
  rule.warns = rule.warns || ruling.warns;
  if (ruling.status == Ruling::Status::pass) {
    if (rule.status != RuleLine::Status::fail) rule.status = RuleLine::Status::pass;
    return;
  }
  rule.status = RuleLine::Status::fail;
  const auto same = std::ranges::find(rule.breaches, ruling.detail, &RuleLine::Breach::detail);
  if (same == rule.breaches.end()) {
    rule.breaches.push_back({{place}, ruling.detail, ruling.fix});
  } else if (same->places.back() != place) {
    same->places.push_back(place);
  }
}

std::vector<RuleLine> Checklist::lines() const {
  std::vector<RuleLine> sorted = lines_;
  std::ranges::stable_sort(sorted, {}, rule_order);
  return sorted;
}

std::vector<std::string> Checklist::failed_ids() const {
  std::vector<std::string> ids;
  for (const RuleLine& rule : lines()) {
    if (rule.status == RuleLine::Status::fail) ids.push_back(rule.id);
  }
  return ids;
}

Json Checklist::json() const {
  Json rules = Json::array();
  for (const RuleLine& rule : lines()) {
    Json breaches = Json::array();
    for (const RuleLine::Breach& breach : rule.breaches) {
      breaches.push_back({{"places", breach.places}, {"detail", breach.detail}, {"fix", breach.fix}});
    }
    rules.push_back({{"id", rule.id},
                     {"title", rule.title},
                     {"status", name_of(rule.status)},
                     {"detail", rule.detail},
                     {"checked", rule.checked},
                     {"breaches", breaches}});
  }
  return rules;
}

std::string Checklist::text(bool all) const {
  using enum RuleLine::Status;
  std::string text;
  for (const RuleLine& rule : lines()) {
    if (all || rule.warns || rule.status == fail || rule.status == unofficial) text += rule_line_text(rule);
  }
  return text;
}

std::string Checklist::counts() const {
  using enum RuleLine::Status;
  const auto count = [&](RuleLine::Status status) {
    return std::ranges::count(lines_, status, &RuleLine::status);
  };
  return fmt::format("{} passed, {} failed, {} not applicable", count(pass), count(fail),
                     count(not_applicable));
}

std::vector<Finding> Checklist::findings() const {
  std::vector<Finding> findings;
  for (const RuleLine& rule : lines()) {
    if (rule.breaches.empty()) continue;
    const RuleLine::Breach& first = rule.breaches.front();
    findings.push_back(
        Finding::named(rule.id, fmt::format("{}: {} {}", breach_places(first), first.detail, first.fix)));
  }
  return findings;
}

void review_plan(Checklist& checklist, const std::string& place, const RunIdentity& run, const Plan& plan) {
  if (run.action == Action::search) return;  // It prepares a submission, and is no part of one.
  for (const Rule& rule : run_rules()) {
    if (rule.check_plan == nullptr || rule.workload != run.workload) continue;
    const Ruling ruling = rule.check_plan(run, plan);
    checklist.declare(rule.id, rule.title, ruling.detail);
    checklist.record(rule.id, place, ruling);
  }
}

}  // namespace stoker
