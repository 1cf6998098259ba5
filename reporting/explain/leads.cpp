#include "reporting/explain/leads.h"

#include <fmt/core.h>

#include <algorithm>

#include "reporting/explain/pairing.h"
#include "reporting/text/sentences.h"

namespace stoker::explain {
namespace {

/// The match with the side that is behind as the bad one, in the rows with this outcome.
Pair pair_behind_in(const compare::Match& match, compare::Outcome outcome) {
  Pair pair{match.base, match.other};
  if (outcome == compare::Outcome::better) std::swap(pair.good, pair.bad);
  for (Runs* side : {&pair.good, &pair.bad}) {
    if (side->size() > kUsualRuns) side->erase(side->begin(), side->end() - kUsualRuns);
  }
  for (const compare::Row& row : match.rows) {
    if (row.per.empty() && row.outcome == outcome) pair.known_worse.push_back(row.metric);
  }
  return pair;
}

void explain_lead(compare::Comparison& comparison, size_t side, compare::Outcome outcome, Json& leads) {
  const bool won = outcome == compare::Outcome::better;
  const compare::Side& ahead = comparison.sides[won ? side : 0];
  const compare::Side& behind = comparison.sides[won ? 0 : side];
  const auto add = [&](const std::string& title, std::vector<Pair> pairs) {
    add_fingerprints(pairs, pointers_to(ahead.runs), pointers_to(behind.runs));
    const Explanation why = explain_pairs(pairs);
    if (why.cause == Cause::none) return;
    comparison.advice.push_back(fmt::format("Why {} is behind {} in {}. {}{}", behind.name, ahead.name, title,
                                            why.sentence, why.cause == Cause::unclear ? " " + why.next : ""));
    leads.push_back({{"title", title},
                     {"ahead", ahead.name},
                     {"behind", behind.name},
                     {"cause", name_of(why.cause)},
                     {"sentence", why.sentence}});
  };
  std::vector<Pair> fingerprint;
  for (const compare::Match& match : comparison.matches) {
    if (match.side != side || match.same_runs) continue;
    Pair pair = pair_behind_in(match, outcome);
    if (is_of_fingerprint(*pair.bad.back())) {
      // Its traits are told against noise of their own, so one run a side will do.
      fingerprint.push_back(std::move(pair));
    } else if (!pair.known_worse.empty()) {
      add(match.title, {std::move(pair)});
    }
  }
  if (!fingerprint.empty()) add("the fingerprint", fingerprint);
}

}  // namespace

Json explain_leads(compare::Comparison& comparison) {
  Json leads = Json::array();
  for (size_t side = 1; side < comparison.sides.size(); ++side) {
    explain_lead(comparison, side, compare::Outcome::better, leads);
    explain_lead(comparison, side, compare::Outcome::worse, leads);
  }
  return leads;
}

}  // namespace stoker::explain
