#include "reporting/regress/causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "reporting/explain/pairing.h"
#include "reporting/judge/flaw.h"

namespace stoker::regress {
namespace {

const FindingKind kFingerprintNotJudged{
    "fingerprint_not_judged", Effect::informs,
    "A part of the fingerprint cannot be judged. Beside other workloads, that leaves the exit code alone."};

/// The nights before the fall began; for a drift, those of the baseline.
explain::Runs good_nights(const Row& row) {
  const bool drifted = row.reading().change == Change::drift;
  const std::vector<size_t>& filled = row.detection.baseline_runs;
  const size_t baseline_end = filled.empty() ? row.trend.accepted_to : filled.back() + 1;
  const size_t end = drifted && baseline_end > 0 ? baseline_end : row.detection.first_bad.value_or(0);
  explain::Runs runs;
  for (size_t at = row.trend.accepted_from; at < end; ++at) runs.push_back(row.runs[at]);
  return runs;
}

explain::Pair against_usual_night(const Case& one) {
  explain::Pair pair{.bad = {&one.history->newest()}};
  for (const Row& row : one.rows) {
    if (!row.detection.first_bad) continue;
    if (pair.good.empty()) pair.good = good_nights(row);
    pair.known_worse.push_back(row.metric);
  }
  if (one.status == Status::cannot_judge) {
    for (const Result& run : one.history->runs) {
      if (flaw_of(run) == Flaw::none) pair.good.push_back(&run);
    }
  }
  if (!pair.good.empty()) pair.good = explain::usual_among(pair.good);
  return pair;
}

}  // namespace

void find_causes(const Archive& archive, Judgement& judgement) {
  explain::Runs fingerprints;
  for (const History& history : archive.histories) {
    if (!explain::is_of_fingerprint(history.newest())) continue;
    for (const Result& run : history.runs) fingerprints.push_back(&run);
  }
  std::ranges::sort(fingerprints, {}, [](const Result* run) { return run->run.started; });
  for (Case& one : judgement.cases) {
    if (one.status != Status::regression && one.reason != name_of(Flaw::client_limited)) continue;
    std::vector<explain::Pair> pairs = {against_usual_night(one)};
    if (pairs.front().good.empty()) continue;
    explain::add_fingerprints(pairs, fingerprints, fingerprints);
    one.explanation = explain::explain_pairs(pairs);
    if (one.explanation->cause != explain::Cause::none) continue;
    one.explanation->cause = explain::Cause::unclear;
    one.explanation->sentence =
        "The cause is unclear: against the usual night, nothing else is slower by more than noise.";
    one.explanation->next.clear();
  }
}

void excuse_fingerprints(Judgement& judgement) {
  std::set<std::string> with_workloads;
  for (const Case& one : judgement.cases) {
    if (!explain::is_of_fingerprint(one.history->newest())) with_workloads.insert(one.system());
  }
  std::set<std::string> told;
  std::erase_if(judgement.cases, [&](const Case& one) {
    if (one.status != Status::cannot_judge || !with_workloads.contains(one.system()) ||
        !explain::is_of_fingerprint(one.history->newest()))
      return false;
    if (told.insert(one.system() + "\n" + one.reason).second) {
      judgement.notes.push_back({kFingerprintNotJudged, fmt::format("Not judged: {} on {}. {}", one.title,
                                                                    one.system(), one.message)});
    }
    return true;
  });
}

}  // namespace stoker::regress
