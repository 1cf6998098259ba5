#include "reporting/regress/judgement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/explain/contrast.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/method.h"
#include "reporting/regress/causes.h"
#include "reporting/regress/roster.h"
#include "reporting/regress/storage_change.h"

namespace stoker::regress {
namespace {

const FindingKind kRigChanged{"rig_changed", Effect::informs,
                              "The clients' hardware or software changed between runs."};

/// A fingerprint's runs last seconds, so only their traits are followed, and only large changes of those.
constexpr double kLeastChangeOfTrait = 0.1;

std::vector<Metric> followed_metrics(const Result& run) {
  const std::optional<StorageTrait> trait = explain::trait_of(run);
  return trait && trait->metric.number(run.metrics) ? std::vector{trait->metric} : tracked_metrics(run);
}

Row make_row(const Metric& metric, const History& history, const Result& judged, const Baseline& baseline,
             const Criteria& criteria) {
  Row row{.metric = metric};
  Trend& trend = row.trend;
  const ExpectedStorage storage(history, baseline);
  bool accepted_other_method = false;
  for (const Result& run : history.runs) {
    const auto value = lookup_number(run.metrics, metric.key);
    // The run that is judged may be a lower bound. That is no part of a later night's history.
    if (!value || (flaw_of(run) != Flaw::none && &run != &judged)) continue;
    if (!storage.was_used_by(run)) continue;
    if (method_change_between(run, judged, metric)) {
      accepted_other_method |=
          baseline.since && run.run.started >= *baseline.since && run.run.started <= baseline.through;
      continue;
    }
    row.runs.push_back(&run);
    trend.values.push_back(*value);
    if (baseline.since && run.run.started < *baseline.since) ++trend.accepted_from;
    if (baseline.through && run.run.started <= *baseline.through) ++trend.accepted_to;
  }
  if (const auto pinned = baseline.values.find(metric.key);
      pinned != baseline.values.end() && !accepted_other_method) {
    trend.pinned = pinned->second;
  }
  using Role = Metric::Role;
  trend.higher_is_better = higher_is_better(metric);
  const std::optional<double> chosen = metric.role == Role::latency   ? criteria.least_latency_change
                                       : metric.role == Role::quality ? std::nullopt
                                                                      : criteria.least_change;
  trend.least_change =
      chosen.value_or(explain::trait_of(judged) ? kLeastChangeOfTrait : least_change(metric));
  const auto whole = [](double value) { return value == std::floor(value); };
  if (metric.unit == Unit::count && std::all_of(trend.values.begin(), trend.values.end(), whole))
    trend.resolution = 1;
  row.follows_demand = metric.role == Role::rate && follows_demand(history.newest());
  return row;
}

/// The rig of the last good night against that of the first bad one. A drift has no
/// sharp start, so it is held against tonight's.
Onset onset_of(const Row& row, size_t first_bad) {
  Onset onset{.last_good = first_bad > 0 ? row.runs[first_bad - 1] : nullptr,
              .first_bad = row.runs[first_bad]};
  if (onset.last_good == nullptr) return onset;
  const Result& after = row.reading().change == Change::drift ? *row.runs.back() : *onset.first_bad;
  onset.changes = changes_between(*onset.last_good, after);
  return onset;
}

void conclude_case(Case& one) {
  std::vector<std::string> falls;
  std::map<double, Onset> onsets;
  for (const Row& row : one.rows) {
    if (!row.detection.first_bad) continue;
    falls.push_back(fmt::format("{} {}{}", row.metric.label,
                                row.ratio() ? format_change(*row.ratio()) : "rose",
                                row.reading().change == Change::drift ? " since the baseline" : ""));
    const Onset onset = onset_of(row, *row.detection.first_bad);
    onsets.try_emplace(onset.first_bad->run.started, onset).first->second.labels.push_back(row.metric.label);
  }
  for (const auto& [time, onset] : onsets) one.onsets.push_back(onset);
  const auto unknown = [](const Row& row) { return row.reading().change == Change::unknown; };
  if (!falls.empty()) {
    one.status = Status::regression;
    one.message = join(falls, ", ") + ".";
  } else if (std::all_of(one.rows.begin(), one.rows.end(), unknown)) {
    one.status = Status::cannot_judge;
    one.reason = "too_little_history";
    one.message = fmt::format("Knowing its noise takes {} valid runs before the newest, and it has {}.",
                              kLeastHistory, one.rows.front().runs.size() - 1);
  }
}

/// A lower bound that is good enough passes, and a fall that remains after crediting the client is a
/// regression. Between the two, nothing is known.
void conclude_hindered_case(Case& one, Detector& detector) {
  const Result& newest = one.history->newest();
  bool undecided = false;
  for (Row& row : one.rows) {
    if (!row.detection.first_bad) continue;
    const std::optional<double> best = credited_value(newest, row.metric);
    Trend credited = row.trend;
    credited.values.back() = best.value_or(0);
    if (best && detector.detect(credited).first_bad) continue;
    undecided = true;
    row.detection.first_bad.reset();
    row.detection.readings.back().change = Change::unknown;
  }
  conclude_case(one);
  if (one.status == Status::regression)
    one.message += " That is more than the client or other traffic explains.";
  if (one.status == Status::regression || (one.status == Status::pass && !undecided)) return;
  one.status = Status::cannot_judge;
  one.reason = name_of(Flaw::client_limited);
  one.message =
      fmt::format("Its newest run {}: {}", describe_flaw(Flaw::client_limited), newest.run_dir.value_or(""));
  one.rows.clear();
}

/// What changed tonight is worth knowing even if no regression began with it.
void note_rig_change(const Case& one, std::vector<Finding>& notes) {
  constexpr size_t kMostChanges = 12;
  const std::vector<const Result*>& runs = one.rows.front().runs;
  if (runs.size() < 2 || std::ranges::count(one.onsets, runs.back(), &Onset::first_bad) > 0) return;
  const std::vector<Difference> changes = changes_between(*runs[runs.size() - 2], *runs.back());
  if (changes.empty()) return;
  const std::string message =
      fmt::format("Changed on {} since the run before: {}", one.system(), summarize(changes, kMostChanges));
  if (std::ranges::find(notes, message, &Finding::message) == notes.end())
    notes.push_back({kRigChanged, message});
}

/// Names the change of method that left a figure with too little history. The runs before it may have other
/// tunables, and so be a history of their own.
void note_method_change(Case& one, const Archive& archive, std::vector<Finding>& notes) {
  const Result& newest = one.history->newest();
  for (const Row& row : one.rows) {
    if (row.runs.size() > kLeastHistory) continue;
    for (const History& history : archive.histories) {
      const Result& first = history.runs.front();
      if (first.run.system != newest.run.system || first.settings_hash != newest.settings_hash ||
          first.run.store != newest.run.store || first.run.action != newest.run.action ||
          first.run.method >= newest.run.method)
        continue;
      const std::optional<std::string> change = method_change_between(first, newest, row.metric);
      if (!change) continue;
      notes.push_back({kMethodChanged, fmt::format("{} on {}: {} starts a new history. {}", one.title,
                                                   one.system(), row.metric.label, *change)});
      if (one.status != Status::cannot_judge) return;
      one.reason = kMethodChanged.id;
      one.message = fmt::format("The method changed. {} {}", *change, one.message);
      return;
    }
  }
}

std::string headline_of_cases(const std::vector<Case>& cases) {
  if (cases.empty()) return "There is no run to judge.";
  const auto count = [&](Status status) {
    return std::count_if(cases.begin(), cases.end(), [&](const Case& one) { return one.status == status; });
  };
  const auto regressed = count(Status::regression);
  const auto unjudged = count(Status::cannot_judge);
  if (cases.size() == 1) {
    return regressed > 0  ? "The workload regressed."
           : unjudged > 0 ? "The workload cannot be judged."
                          : "No regression.";
  }
  const std::string all = plural(cases.size(), "workload");
  if (regressed > 0) {
    return fmt::format("{} of {} regressed{}.", regressed, all,
                       unjudged > 0 ? fmt::format(", and {} cannot be judged", unjudged) : "");
  }
  return unjudged > 0 ? fmt::format("{} of {} cannot be judged.", unjudged, all)
                      : fmt::format("No regression in {}.", all);
}

int urgency(Status status) {
  return status == Status::regression ? 0 : status == Status::cannot_judge ? 1 : 2;
}

}  // namespace

std::string name_of(Status status) {
  return status == Status::pass ? "pass" : status == Status::regression ? "regression" : "cannot_judge";
}

std::optional<double> Row::reference() const {
  return reading().change == Change::drift ? detection.baseline : reading().expected;
}

std::optional<double> Row::ratio() const { return stoker::ratio(value(), reference().value_or(0)); }

std::optional<double> Row::smallest_detectable() const {
  const std::optional<double> limit = reading().limit;
  if (!limit) return std::nullopt;
  const auto share = stoker::ratio(*limit, reading().expected.value_or(0));
  return share ? std::optional(std::abs(*share - 1)) : std::nullopt;
}

Verdict Judgement::verdict() const {
  return status == Status::pass         ? Verdict::pass
         : status == Status::regression ? Verdict::fail
                                        : Verdict::invalid;
}

Judgement judge(const Archive& archive, const Baselines& baselines, const Criteria& criteria) {
  Judgement judgement{.time = criteria.now, .notes = archive.skipped};
  judgement.cases = open_cases(archive, baselines, criteria, judgement.notes);
  size_t metrics = 0;
  for (Case& one : judgement.cases) {
    // Other storage is often why a run has a flaw, so it is named first.
    if (one.status != Status::pass && one.reason != name_of(flaw_of(one.history->newest()))) continue;
    const auto found = baselines.find(one.history->id);
    const Baseline baseline = found == baselines.end() ? Baseline{} : found->second;
    if (const auto objection = ExpectedStorage(*one.history, baseline).objection_to(one.history->newest())) {
      one.status = Status::cannot_judge;
      one.reason = objection->id;
      one.message = objection->message + (one.message.empty() ? "" : " " + one.message);
    }
    if (one.status != Status::pass) continue;
    for (const Metric& metric : followed_metrics(one.history->newest())) {
      one.rows.push_back(make_row(metric, *one.history, one.history->newest(), baseline, criteria));
    }
    metrics += one.rows.size();
  }
  Detector detector(metrics);
  for (Case& one : judgement.cases) {
    for (Row& row : one.rows) row.detection = detector.detect(row.trend);
    if (one.rows.empty()) continue;
    flaw_of(one.history->newest()) == Flaw::none ? conclude_case(one) : conclude_hindered_case(one, detector);
    note_method_change(one, archive, judgement.notes);
    if (!one.rows.empty()) note_rig_change(one, judgement.notes);
  }
  excuse_fingerprints(judgement);
  find_causes(archive, judgement);
  std::stable_sort(judgement.cases.begin(), judgement.cases.end(), [](const Case& a, const Case& b) {
    return std::tuple(urgency(a.status), a.system(), a.title) <
           std::tuple(urgency(b.status), b.system(), b.title);
  });
  judgement.status = judgement.cases.empty() ? Status::cannot_judge : judgement.cases.front().status;
  judgement.headline = headline_of_cases(judgement.cases);
  return judgement;
}

std::vector<std::string> baseline_run_folders(const std::string& root) {
  const Baselines baselines = read_baselines(default_baseline_path(root));
  std::set<std::string> folders;
  Detector detector(1);
  for (const History& history : load_archive(root, baselines).histories) {
    const auto found = baselines.find(history.id);
    const auto sound = std::find_if(history.runs.rbegin(), history.runs.rend(),
                                    [](const Result& run) { return flaw_of(run) == Flaw::none; });
    if (sound == history.runs.rend()) continue;
    for (const Metric& metric : followed_metrics(*sound)) {
      const Row row =
          make_row(metric, history, *sound, found == baselines.end() ? Baseline{} : found->second, {});
      const std::vector<size_t> filled = detector.detect(row.trend).baseline_runs;
      const size_t end = filled.empty() ? row.trend.accepted_to : filled.back() + 1;
      for (size_t at = row.trend.accepted_from; at < end; ++at)
        folders.insert(row.runs[at]->run_dir.value_or(""));
    }
  }
  return {folders.begin(), folders.end()};
}

}  // namespace stoker::regress
