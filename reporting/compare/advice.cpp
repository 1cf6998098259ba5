#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/compare/curves.h"
#include "reporting/compare/stages.h"
#include "reporting/metrics/mix_score.h"
#include "reporting/metrics/search.h"
#include "reporting/text/sentences.h"

// A comparison in plain sentences. They say only what the rows establish.
namespace stoker::compare {
namespace {

/// The clear row that says most: a rate before a limit, and either before a tail.
const Row* leading_row(const Match& match, Outcome outcome) {
  const Row* leading = nullptr;
  for (const Row& row : match.rows) {
    if (!row.per.empty() || row.outcome != outcome) continue;
    if (leading == nullptr || row.metric.role < leading->metric.role) leading = &row;
  }
  return leading;
}

/// "1.15 times the read rate", from the winner's side.
std::string advantage(const Row& row) {
  const double value = row.ratio.value.value_or(1);
  const double times = std::max(value, 1 / value);
  const std::string label = within_sentence(row.metric.label);
  if (row.metric.role == Metric::Role::latency) {
    return fmt::format("a {:.0f}% lower {}", (1 - 1 / times) * 100, label);
  }
  const bool won = row.outcome == Outcome::better;
  if (!(won ? row.other : row.base).lower_bound) return fmt::format("{:.2f} times the {}", times, label);
  // Of a lower bound, only the near end of the interval is known.
  const double least = won ? row.ratio.low.value_or(1) : 1 / row.ratio.high.value_or(1);
  return fmt::format("at least {:.2f} times the {}", least, label);
}

/// Why a match has no clear row, by the reason that asks most of the user.
std::string why_undecided(const Match& match) {
  const auto with = [&](const char* reason) {
    return std::find_if(match.rows.begin(), match.rows.end(),
                        [&](const Row& row) { return row.per.empty() && row.reason == reason; });
  };
  const auto none = match.rows.end();
  if (match.same_runs) return "both folders hold the same runs";
  if (!match.rows.front().method_change.empty()) return "they were measured by different methods";
  if (match.loads.bear_on(Metric::Role::rate)) {
    return fmt::format("their loads differ ({}). Run both under the same load", summarize(match.loads.all));
  }
  if (with("client_limited") != none) return "the client was the limit. Add clients, or see `stoker doctor`";
  if (with("follows_demand") != none) return "both met the demand. A `search` on each finds their limits";
  if (with("lower_bound") != none) return "a limit was not reached. Raise the load";
  if (const auto row = with("too_few_runs"); row != none) {
    const Row& headline = match.rows.front();
    if (headline.reason == "alike")
      return fmt::format("the {} is {}", within_sentence(headline.metric.label), headline.note);
    return fmt::format("the {} {}", within_sentence(row->metric.label), row->note);
  }
  if (with("rounding") != none) return "their limits are too near for a whole count to tell";
  return "no figure differs by enough to matter";
}

/// Says which searches hit a ceiling, in their own words, which tell how to raise it.
void advise_on_ceilings(Comparison& comparison, size_t side) {
  for (const Match& match : comparison.matches) {
    if (match.side != side) continue;
    for (const size_t own : {size_t{0}, side}) {
      const Finding* ceiling = nullptr;
      for (const FindingKind* kind : {&kNotSaturated, &kLimitNotReached}) {
        for (const Result* run : own == 0 ? match.base : match.other) {
          if (const Finding* found = find_finding(run->findings, *kind)) ceiling = found;
        }
      }
      if (ceiling == nullptr) continue;
      const std::string sentence = fmt::format("For {}, the search on {} hit its ceiling. {}", match.title,
                                               comparison.sides[own].name, ceiling->message);
      if (std::ranges::count(comparison.advice, sentence) == 0) comparison.advice.push_back(sentence);
    }
  }
}

void advise_on_methods(Comparison& comparison, size_t side) {
  for (const Match& match : comparison.matches) {
    const auto changed =
        std::ranges::find_if(match.rows, [](const Row& row) { return !row.method_change.empty(); });
    if (match.side != side || changed == match.rows.end()) continue;
    const bool base_is_earlier = match.base.back()->run.method < match.other.back()->run.method;
    comparison.advice.push_back(fmt::format("For {}, the method changed under the {}. {} Run it again on {}.",
                                            match.title, within_sentence(changed->metric.label),
                                            changed->method_change,
                                            comparison.sides[base_is_earlier ? 0 : side].name));
  }
}

/// What went wrong in a mix and has no row, such as lost data or a level that never came back. Returns
/// whether anything did.
bool advise_on_mishaps(Comparison& comparison, const Match& match, size_t side) {
  const Result& run = *(side == 0 ? match.base : match.other).back();
  bool any = false;
  for (const Finding& finding : run.findings) {
    const bool is_mishap = effect_of(finding) == Effect::fails || finding.is(mix::kNotRecovered);
    if (!is_mishap || run.run.workload != mix::kWorkloadName) continue;
    any = true;
    const std::string sentence =
        fmt::format("In {} on {}: {}", match.title, comparison.sides[side].name, finding.message);
    if (std::ranges::count(comparison.advice, sentence) == 0) comparison.advice.push_back(sentence);
  }
  return any;
}

struct Tally {
  size_t wins = 0;
  size_t losses = 0;
  size_t workloads = 0;
  size_t unlike_methods = 0;
  size_t unlike_loads = 0;  ///< workloads of which no row compares
};

Tally advise_on_workloads(Comparison& comparison, size_t side) {
  const std::string& base = comparison.sides[0].name;
  const std::string& other = comparison.sides[side].name;
  Tally tally;
  std::map<std::string, std::vector<std::string>> undecided;
  for (const Match& match : comparison.matches) {
    if (match.side != side) continue;
    ++tally.workloads;
    if (!match.rows.front().method_change.empty()) ++tally.unlike_methods;
    if (match.loads.bear_on(Metric::Role::rate)) ++tally.unlike_loads;
    const Row* won = leading_row(match, Outcome::better);
    const Row* lost = leading_row(match, Outcome::worse);
    const bool base_failed = advise_on_mishaps(comparison, match, 0);
    const bool other_failed = advise_on_mishaps(comparison, match, side);
    // No figure makes up for a mishap that the other system did not have.
    if (base_failed != other_failed && (base_failed ? won : lost) == nullptr) continue;
    if (won != nullptr && lost != nullptr) {
      comparison.advice.push_back(fmt::format("For {} it is a trade: {} has {}, and {} has {}.", match.title,
                                              other, advantage(*won), base, advantage(*lost)));
    } else if (won != nullptr || lost != nullptr) {
      ++(won != nullptr ? tally.wins : tally.losses);
      comparison.advice.push_back(fmt::format("For {}, {} is ahead of {}, with {}.", match.title,
                                              won != nullptr ? other : base, won != nullptr ? base : other,
                                              advantage(won != nullptr ? *won : *lost)));
    } else {
      undecided[why_undecided(match)].push_back(match.title);
    }
  }
  for (const auto& [why, titles] : undecided) {
    comparison.advice.push_back(
        fmt::format("For {}, {} and {} cannot be told apart: {}.", and_list(titles), base, other, why));
  }
  return tally;
}

void advise_on_efficiency(Comparison& comparison, size_t side) {
  std::map<std::string, Tally> by_divisor;
  for (const Match& match : comparison.matches) {
    for (const Row& row : match.rows) {
      if (match.side != side || row.per.empty()) continue;
      by_divisor[row.per].wins += row.outcome == Outcome::better ? 1 : 0;
      by_divisor[row.per].losses += row.outcome == Outcome::worse ? 1 : 0;
    }
  }
  std::vector<std::string> won;
  std::vector<std::string> lost;
  std::vector<std::string> mixed;
  for (const auto& [per, tally] : by_divisor) {
    if (tally.wins + tally.losses > 0)
      (tally.losses == 0 ? won : tally.wins == 0 ? lost : mixed).push_back(per);
  }
  const std::string& base = comparison.sides[0].name;
  const std::string& other = comparison.sides[side].name;
  constexpr const char* kMore = "Wherever the two differ clearly, {} delivers more than {} {}.";
  if (!won.empty()) comparison.advice.push_back(fmt::format(kMore, other, base, and_list(won)));
  if (!lost.empty()) comparison.advice.push_back(fmt::format(kMore, base, other, and_list(lost)));
  if (!mixed.empty()) {
    comparison.advice.push_back(fmt::format("Whether {} or {} delivers more {} depends on the workload.",
                                            base, other, and_list(mixed)));
  }
}

std::string lead_of(const std::string& base, const std::string& other, const Tally& tally) {
  if (tally.workloads == 0) return fmt::format("Nothing of {} can be compared with {}", other, base);
  if (tally.unlike_methods == tally.workloads && tally.wins + tally.losses == 0)
    return fmt::format("{} and {} were measured by different methods, so neither can be called ahead", base,
                       other);
  if (tally.unlike_loads == tally.workloads)
    return fmt::format("{} and {} ran under unlike loads, so neither can be called ahead", base, other);
  if (tally.wins + tally.losses == 0) return fmt::format("Neither {} nor {} is clearly ahead", base, other);
  const bool won = tally.wins >= tally.losses;
  if (tally.workloads == 1) return fmt::format("{} is ahead of {}", won ? other : base, won ? base : other);
  const size_t fewer = std::min(tally.wins, tally.losses);
  return fmt::format("{} is ahead of {} in {} of {}{}", won ? other : base, won ? base : other,
                     std::max(tally.wins, tally.losses), plural(tally.workloads, "workload"),
                     fewer == 0 ? "" : fmt::format(", and behind in {}", fewer));
}

}  // namespace

void advise(Comparison& comparison) {
  std::vector<std::string> standings;
  for (size_t side = 1; side < comparison.sides.size(); ++side) {
    const Tally tally = advise_on_workloads(comparison, side);
    advise_on_methods(comparison, side);
    advise_on_curves(comparison, side);
    advise_on_ceilings(comparison, side);
    advise_on_efficiency(comparison, side);
    standings.push_back(lead_of(comparison.sides[0].name, comparison.sides[side].name, tally));
  }
  if (comparison.matches.empty()) {
    comparison.advice.emplace_back("Nothing can be said yet. Run the same command or suite on each system.");
  }
  comparison.headline = join(standings, ". ") + ".";
}

}  // namespace stoker::compare
