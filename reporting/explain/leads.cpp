#include "reporting/explain/leads.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "reporting/explain/pairing.h"

namespace stoker::explain {
namespace {

std::vector<Pair> pairs_by_trait(const std::vector<Result>& ahead, const std::vector<Result>& behind) {
  std::map<std::string, Pair> by_settings;
  for (const Result& run : ahead) by_settings[run.settings_hash].good.push_back(&run);
  for (const Result& run : behind) by_settings[run.settings_hash].bad.push_back(&run);
  std::vector<Pair> pairs;
  for (const auto& [settings, pair] : by_settings) {
    if (!pair.good.empty() && !pair.bad.empty())
      pairs.push_back({usual_among(pair.good), usual_among(pair.bad)});
  }
  return pairs;
}

/// The match with the side that is behind as the bad one, in the rows with this outcome.
Pair pair_behind_in(const compare::Match& match, compare::Outcome outcome) {
  Pair pair{usual_among(match.base), usual_among(match.other)};
  if (outcome == compare::Outcome::better) std::swap(pair.good, pair.bad);
  for (const compare::Row& row : match.rows) {
    if (row.per.empty() && row.outcome == outcome) pair.known_worse.push_back(row.metric);
  }
  return pair;
}

void explain_lead(compare::Comparison& comparison, size_t ahead, size_t behind,
                  const std::vector<Pair>& fingerprint, Json& leads) {
  const std::string& winner = comparison.sides[ahead].name;
  const std::string& loser = comparison.sides[behind].name;
  const auto add = [&](const std::string& title, const Explanation& why) {
    comparison.advice.push_back(fmt::format("Why is {} behind {} in {}? {}{}", loser, winner, title,
                                            why.sentence, why.cause == Cause::unclear ? " " + why.next : ""));
    leads.push_back({{"title", title},
                     {"ahead", winner},
                     {"behind", loser},
                     {"cause", name_of(why.cause)},
                     {"sentence", why.sentence}});
  };
  for (const compare::Match& match : comparison.matches) {
    if (match.side != std::max(ahead, behind) || is_of_fingerprint(*match.base.back())) continue;
    std::vector<Pair> pairs = {
        pair_behind_in(match, ahead > 0 ? compare::Outcome::better : compare::Outcome::worse)};
    if (pairs.front().known_worse.empty()) continue;
    pairs.insert(pairs.end(), fingerprint.begin(), fingerprint.end());
    if (const Explanation why = explain_pairs(pairs); why.cause != Cause::none) add(match.title, why);
  }
  // Its traits are told against noise of their own, so one run a side will do.
  const Explanation why = explain_pairs(fingerprint);
  const bool is_behind =
      why.cause != Cause::unclear || std::ranges::any_of(why.fingerprint, &Change::is_worse);
  if (why.cause != Cause::none && is_behind) add("the fingerprint", why);
}

}  // namespace

std::vector<std::vector<Result>> take_fingerprints(std::vector<compare::Side>& sides) {
  const bool all_have_workloads = std::ranges::none_of(
      sides, [](const compare::Side& side) { return std::ranges::all_of(side.runs, is_of_fingerprint); });
  std::vector<std::vector<Result>> fingerprints;
  for (compare::Side& side : sides) {
    std::ranges::copy_if(side.runs, std::back_inserter(fingerprints.emplace_back()), is_of_fingerprint);
    if (all_have_workloads) std::erase_if(side.runs, is_of_fingerprint);
  }
  return fingerprints;
}

Json explain_leads(compare::Comparison& comparison, const std::vector<std::vector<Result>>& fingerprints) {
  Json leads = Json::array();
  for (size_t side = 1; side < comparison.sides.size(); ++side) {
    explain_lead(comparison, side, 0, pairs_by_trait(fingerprints[side], fingerprints[0]), leads);
    explain_lead(comparison, 0, side, pairs_by_trait(fingerprints[0], fingerprints[side]), leads);
  }
  return leads;
}

}  // namespace stoker::explain
