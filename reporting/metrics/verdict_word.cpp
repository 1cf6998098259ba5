#include "reporting/metrics/verdict_word.h"

#include <algorithm>
#include <cctype>

#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/scorer.h"

namespace stoker {

bool has_criterion(const Result& result) {
  const Scorer* scorer = find_scorer(result.run.workload, result.run.action);
  return scorer != nullptr && scorer->has_criterion != nullptr && scorer->has_criterion(result);
}

std::string verdict_word(const Result& result) {
  if (result.verdict != Verdict::pass || has_criterion(result)) return std::string(name_of(result.verdict));
  const Action action = result.run.action;
  return action == Action::datasize || action == Action::datagen || action == Action::configview ? "done"
                                                                                                 : "measured";
}

std::string verdict_badge(const Result& result) {
  std::string badge = verdict_badge(result.verdict);
  if (result.verdict != Verdict::pass) return badge;
  std::string word = verdict_word(result) + (is_lower_bound(result) ? ", at least" : "");
  std::ranges::transform(word, word.begin(),
                         [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  const bool coloured = badge.starts_with('\x1b');
  if (!coloured) return word;
  const bool voided = find_finding(result.findings, Effect::voids) != nullptr;
  const bool met = has_criterion(result) && !is_reduced(result);
  return (voided ? "\x1b[1;33m" : met ? "\x1b[1;32m" : "\x1b[1m") + word + "\x1b[0m";
}

const Finding* worst_finding(const Result& result) {
  const Finding* voiding = find_finding(result.findings, Effect::voids);
  return voiding != nullptr ? voiding : find_finding(result.findings, Effect::bounds);
}

bool is_lower_bound(const Result& result) {
  const Finding* doubt = worst_finding(result);
  return doubt != nullptr && effect_of(*doubt) == Effect::bounds;
}

}  // namespace stoker
