#include "reporting/regress/decisions.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "reporting/judge/flaw.h"
#include "reporting/regress/storage_change.h"

namespace stoker::regress {
namespace {

const FindingKind kRetired{"retired", Effect::informs, "`regress` no longer expects a workload."};
const FindingKind kAccepted{"accepted", Effect::informs, "`regress` took a change as the new baseline."};
const FindingKind kPinned{"pinned", Effect::informs, "`regress` pinned a baseline."};

Baseline& baseline_of(const Case& one, Baselines& baselines) {
  Baseline& baseline = baselines[one.history->id];
  baseline.system = one.system();
  baseline.title = one.title;
  return baseline;
}

/// When the run that is `count` from the end began, but no earlier than the level that was last accepted.
double start_of_newest(const Row& row, size_t count) {
  const size_t first = std::max(row.runs.size() - std::min(count, row.runs.size()), row.trend.accepted_from);
  return row.runs[std::min(first, row.runs.size() - 1)]->run.started;
}

/// When the last stretch of runs that were all judged alike began. Regressed and sound runs never mix.
double start_of_level(const Row& row) {
  const auto& readings = row.detection.readings;
  if (row.detection.first_bad) return row.runs[*row.detection.first_bad]->run.started;
  const auto kind = [&](size_t at) {
    return readings[at].change == Change::unknown ? Change::none : readings[at].change;
  };
  size_t first = readings.size() - 1;
  while (first > 0 && kind(first - 1) == kind(first)) --first;
  return row.runs[first]->run.started;
}

Finding set_baseline(const Case& one, size_t most_runs, const FindingKind& kind, Baselines& baselines) {
  double since = 0;
  for (const Row& row : one.rows)
    since = std::max({since, start_of_newest(row, most_runs), start_of_level(row)});
  Baseline& baseline = baseline_of(one, baselines);
  baseline.since = since;
  baseline.through = one.history->newest().run.started;
  baseline.values.clear();
  size_t runs = 0;
  for (const Row& row : one.rows) {
    std::vector<double>& values = baseline.values[row.metric.key];
    for (size_t at = 0; at < row.runs.size(); ++at) {
      if (row.runs[at]->run.started >= since) values.push_back(row.trend.values[at]);
    }
    runs = std::max(runs, values.size());
  }
  return {kind, fmt::format("The baseline of {} on {} is now the {} since {}.", one.title, one.system(),
                            plural(runs, "run"), short_time(since))};
}

/// A lower bound may be judged, but is no level to hold later runs to.
bool ends_soundly(const Case& one) { return flaw_of(one.history->newest()) == Flaw::none; }

}  // namespace

std::vector<Finding> accept_changes(const Judgement& judgement, Baselines& baselines) {
  const auto changed = [](const Row& row) {
    return row.reading().regressed() || row.reading().change == Change::improvement;
  };
  std::vector<Finding> done;
  for (const Case& one : judgement.cases) {
    if (const std::optional<Baseline> moved = baseline_on_new_storage(one)) {
      baselines[one.history->id] = *moved;
      done.push_back(
          {kAccepted, fmt::format("{} on {} is now held to its new storage, and to its runs there since {}.",
                                  one.title, one.system(), short_time(moved->since.value_or(0)))});
    } else if (ends_soundly(one) && std::any_of(one.rows.begin(), one.rows.end(), changed)) {
      done.push_back(set_baseline(one, kDriftRuns, kAccepted, baselines));
    }
  }
  return done;
}

std::vector<Finding> pin_newest(const Judgement& judgement, Baselines& baselines) {
  std::vector<Finding> done;
  for (const Case& one : judgement.cases) {
    if (!one.rows.empty() && ends_soundly(one) && one.status != Status::regression) {
      done.push_back(set_baseline(one, kBaselineRuns, kPinned, baselines));
    }
  }
  return done;
}

std::vector<Finding> retire_late(const Judgement& judgement, Baselines& baselines) {
  std::vector<Finding> done;
  for (const Case& one : judgement.cases) {
    if (one.reason != "stale" && one.reason != "missing") continue;
    baseline_of(one, baselines).retired = one.history->newest().run.started;
    done.push_back(
        {kRetired, fmt::format("{} on {} is retired until it runs again.", one.title, one.system())});
  }
  return done;
}

}  // namespace stoker::regress
