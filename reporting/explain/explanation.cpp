#include "reporting/explain/explanation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/record/common_findings.h"
#include "reporting/compare/loads.h"
#include "reporting/explain/diagnosis.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/method.h"
#include "reporting/text/sentences.h"

namespace stoker::explain {
namespace {

/// Why a pair says nothing of the storage, and what to do about it.
struct Obstacle {
  std::string clause;
  std::string next;
};

std::optional<Obstacle> flaw_between(const Result& good, const Result& bad) {
  const auto is_sound = [](Flaw flaw) { return flaw == Flaw::none || flaw == Flaw::client_limited; };
  for (const Result* run : {&bad, &good}) {
    const Flaw flaw = flaw_of(*run);
    // Two runs in memory still show what the client did.
    if (is_sound(flaw) || (flaw != Flaw::broken && flaw_of(good) == flaw_of(bad))) continue;
    const Finding* why = run->findings.empty() ? nullptr : &run->findings.front();
    return Obstacle{fmt::format("the {} run {}", run == &bad ? "bad" : "good", describe_flaw(flaw)),
                    why != nullptr ? why->message : "Run it again."};
  }
  return std::nullopt;
}

std::optional<Obstacle> obstacle_in(const Pair& pair) {
  const Result& good = *pair.good.back();
  const Result& bad = *pair.bad.back();
  if (auto flaw = flaw_between(good, bad)) return flaw;
  const std::string again = "Run the same command on both sides.";
  if (good.run.tool != bad.run.tool) return Obstacle{"the two were measured by different tools", again};
  if (good.settings_hash != bad.settings_hash)
    return Obstacle{"the settings differ (" + summarize(differences(good.settings, bad.settings)) + ")",
                    again};
  if (const compare::LoadDifferences loads = compare::load_differences(pair.good, pair.bad);
      loads.bear_on(Metric::Role::rate))
    return Obstacle{"the loads differ (" + summarize(loads.all) + ")", again};
  const std::vector<Metric> metrics = tracked_metrics(bad);
  if (metrics.empty()) return Obstacle{"the runs have no figure that Stoker follows", again};
  if (const auto change = method_change_between(good, bad, metrics.front()))
    return Obstacle{"the method of measuring changed", *change + " Run both with one release."};
  return std::nullopt;
}

void add_moved(const Contrast& contrast, bool with_context, Explanation& explanation) {
  if (contrast.trait) {
    explanation.fingerprint.push_back(contrast.figures.front());
  } else {
    for (const Change& change : contrast.figures) {
      if (change.is_worse() || change.is_better()) explanation.moved.push_back(change);
    }
  }
  for (const Change& change : contrast.context) {
    if (with_context && (change.is_worse() || change.is_better())) explanation.moved.push_back(change);
  }
}

/// A hot drive or a lost path says why the storage is slower, and a cache why it seems not to be.
void add_findings(const Contrast& contrast, Explanation& explanation, std::vector<Finding>& told) {
  const Result& bad = *contrast.pair->bad.back();
  for (const Finding& finding : bad.findings) {
    const auto has_it = [&](const std::vector<Finding>& list) {
      return std::ranges::count(list, finding.id, &Finding::id) > 0;
    };
    const bool is_new =
        std::ranges::none_of(contrast.pair->good, [&](const Result* run) { return has_it(run->findings); });
    if (has_it(told) || (!is_new && effect_of(finding) != Effect::voids) || finding.is(kStall)) continue;
    told.push_back(finding);
    explanation.notes.push_back(
        fmt::format("{} {}: {}", is_new ? "New in" : "On both sides, in", contrast.title, finding.message));
  }
  if (!contrast.method_change.empty())
    explanation.notes.push_back(
        fmt::format("Some figures of {} are not compared. {}", contrast.title, contrast.method_change));
  if (contrast.trait && contrast.client_is_limit && contrast.client_was_limit) {
    explanation.notes.push_back(fmt::format(
        "The client limited the fingerprint's {} on both sides, so that says nothing of the storage.",
        trait_words(contrast.trait->kind)));
  }
}

void say_no_slower(const std::vector<Contrast>& contrasts, Explanation& explanation) {
  const Change* gain = nullptr;
  const Change* nearest = nullptr;
  for (const Contrast& contrast : contrasts) {
    if (contrast.trait && contrast.client_is_limit && contrast.client_was_limit) continue;
    const auto better = std::ranges::find_if(
        contrast.figures, [](const Change& one) { return one.is_better() && !one.is_tail; });
    if (better != contrast.figures.end() && (gain == nullptr || better->slowdown() < gain->slowdown()))
      gain = &*better;
    if (contrast.figures.empty()) continue;
    const Change& first = contrast.figures.front();
    if (nearest == nullptr || first.slowdown() > nearest->slowdown()) nearest = &first;
  }
  explanation.bad_is_faster = gain != nullptr;
  explanation.sentence = "Nothing is slower by more than noise.";
  if (gain != nullptr) {
    explanation.sentence = fmt::format("Nothing is slower: the bad side is the faster one, as its {} is {}.",
                                       within_sentence(gain->label), gain->amount());
    explanation.next = "If the two were swapped, give the good one first.";
  } else if (nearest != nullptr && nearest->slowdown() > 0.03) {
    explanation.sentence =
        fmt::format("Nothing is slower by more than noise: {} is {}, which chance can explain.",
                    within_sentence(nearest->label), nearest->amount());
    explanation.next = "To tell a change this small, repeat the good run a few times and name its tree.";
  }
}

}  // namespace

Explanation explain_pairs(const std::vector<Pair>& pairs, const EvidenceSource& evidence) {
  Explanation explanation;
  std::vector<Contrast> contrasts;
  std::optional<Obstacle> first_obstacle;
  for (const Pair& pair : pairs) {
    std::optional<Obstacle> obstacle = obstacle_in(pair);
    if (!obstacle) {
      contrasts.push_back(contrast_of(pair, evidence));
      continue;
    }
    obstacle->clause = fmt::format("in {}, {}", workload_title(pair.bad.back()->run), obstacle->clause);
    explanation.notes.push_back("Not compared: " + obstacle->clause + ".");
    if (!first_obstacle) first_obstacle = obstacle;
  }
  const std::vector<Diagnosis> found = diagnose(contrasts);
  if (!found.empty()) {
    explanation.cause = found.front().cause;
    explanation.sentence = found.front().sentence;
    explanation.next = found.front().next;
    for (size_t i = 1; i < found.size(); ++i) explanation.notes.push_back(found[i].as_note());
  } else if (first_obstacle) {
    explanation.cause = Cause::unclear;
    explanation.sentence =
        fmt::format("The storage cannot be blamed or cleared: {}.", first_obstacle->clause);
    explanation.next = first_obstacle->next;
    explanation.notes.erase(explanation.notes.begin());
  } else {
    say_no_slower(contrasts, explanation);
  }
  std::vector<Finding> told;
  for (const Contrast& contrast : contrasts) {
    const bool leads = !found.empty() && found.front().shown_by == &contrast;
    add_moved(contrast, leads || (found.empty() && !contrast.trait), explanation);
    add_findings(contrast, explanation, told);
    explanation.pairs.insert(leads ? explanation.pairs.begin() : explanation.pairs.end(), *contrast.pair);
  }
  if (!pairs.empty()) {
    const Pair& lead = explanation.pairs.empty() ? pairs.front() : explanation.pairs.front();
    explanation.rig = changes_between(*lead.good.back(), *lead.bad.back());
  }
  return explanation;
}

}  // namespace stoker::explain
