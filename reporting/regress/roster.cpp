#include "reporting/regress/roster.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/qualifiers.h"

namespace stoker::regress {
namespace {

const FindingKind kDatedInFuture{"future", Effect::voids, "A history's newest run is dated in the future."};
const FindingKind kStaleHistory{"stale", Effect::voids, "A history's newest run is too old."};
const FindingKind kHistoryEnded{"history_ended", Effect::informs, "A history is no longer judged."};

double last_start(const History& history) { return history.newest().run.started; }

bool is_selected(const History& history, const Criteria& criteria) {
  const RunIdentity& run = history.newest().run;
  const std::string title =
      lower(workload_title(run) + "\n" + qualified_title(history.newest(), workload_title));
  const auto named = [&](const std::string& word) {
    return word == history.id || title.find(lower(word)) != std::string::npos;
  };
  // An unreadable run knows its system only by the name of its folder.
  const bool of_system =
      criteria.system.empty() || criteria.system == run.system || folder_name(criteria.system) == run.system;
  return of_system &&
         (criteria.only.empty() || std::any_of(criteria.only.begin(), criteria.only.end(), named));
}

/// What each history is measured against to tell whether it is late, or over.
class Calendar {
 public:
  Calendar(const Archive& archive, const Criteria& criteria) : criteria_(criteria) {
    for (const History& history : archive.histories) {
      double& latest = latest_run_[history.newest().run.system];
      if (!is_from_future(history)) latest = std::max(latest, last_start(history));
    }
    for (const History& history : archive.histories) {
      if (history.runs.size() == 1 && lateness(history)) continue;
      double& latest = latest_beginning_[family(history)];
      latest = std::max(latest, history.runs.front().run.started);
    }
  }

  std::optional<Finding> lateness(const History& history) const {
    if (!criteria_.max_age_s) return std::nullopt;
    const double limit = *criteria_.max_age_s;
    const double started = last_start(history);
    if (is_from_future(history)) {
      return Finding{kDatedInFuture,
                     fmt::format("Its newest run is dated {}, so a clock is wrong.", short_time(started))};
    }
    if (criteria_.now - started > limit) {
      return Finding{kStaleHistory, fmt::format("Its newest run began on {}, more than {} ago.",
                                                short_time(started), format_seconds(limit))};
    }
    const double others = latest_run_.at(history.newest().run.system);
    if (others - started <= limit / 2) return std::nullopt;
    return Finding{kMissingPart, fmt::format("The system ran on {}, but this workload has not run since {}.",
                                             short_time(others), short_time(started))};
  }

  /// Whether nobody expects another run: its settings were replaced, or it was a single try.
  bool has_ended(const History& history) const {
    const auto successor = latest_beginning_.find(family(history));
    const bool replaced = successor != latest_beginning_.end() && successor->second > last_start(history);
    const bool single =
        history.runs.size() == 1 && latest_run_.at(history.newest().run.system) > last_start(history);
    const bool late = !criteria_.max_age_s || lateness(history);
    return late && (replaced || (single && criteria_.max_age_s));
  }

 private:
  static std::string family(const History& history) {
    const RunIdentity& run = history.newest().run;
    return join({run.system, run.workload, run.model, name_of(run.action)}, "\n");
  }
  bool is_from_future(const History& history) const {
    return criteria_.max_age_s && last_start(history) - criteria_.now > *criteria_.max_age_s;
  }

  const Criteria& criteria_;
  std::map<std::string, double> latest_run_;        ///< by system
  std::map<std::string, double> latest_beginning_;  ///< of a history, by system and workload
};

/// Why the newest run cannot be judged.
std::optional<Finding> obstacle(const History& history, const Calendar& calendar) {
  if (auto late = calendar.lateness(history)) {
    if (!history.broken_after.empty()) late->message += " " + history.broken_after;
    return late;
  }
  if (!history.broken_after.empty()) return Finding::named(name_of(Flaw::broken), history.broken_after);
  const Result& newest = history.newest();
  const Flaw flaw = flaw_of(newest);
  // A lower bound can be judged once the history is known.
  if (flaw == Flaw::none || flaw == Flaw::client_limited) return std::nullopt;
  return Finding::named(
      name_of(flaw), fmt::format("Its newest run {}: {}", describe_flaw(flaw), newest.run_dir.value_or("")));
}

void give_titles(std::vector<Case>& cases) {
  std::map<std::string, std::vector<const Result*>> twins;
  for (const Case& one : cases) twins[one.system() + "\n" + one.title].push_back(&one.history->newest());
  for (Case& one : cases) {
    const Result& newest = one.history->newest();
    const std::string apart = distinction(newest, twins[one.system() + "\n" + one.title]);
    one.plain_title = one.title + apart;
    one.title = qualified_title(newest, workload_title) + apart;
  }
}

}  // namespace

std::vector<Case> open_cases(const Archive& archive, const Baselines& baselines, const Criteria& criteria,
                             std::vector<Finding>& notes) {
  const Calendar calendar(archive, criteria);
  std::vector<Case> cases;
  std::vector<const History*> ended;
  for (const History& history : archive.histories) {
    if (!is_selected(history, criteria)) continue;
    const auto baseline = baselines.find(history.id);
    const bool retired = baseline != baselines.end() && baseline->second.retired >= last_start(history);
    if (retired || calendar.has_ended(history)) {
      ended.push_back(&history);
      continue;
    }
    Case one{.history = &history, .title = workload_title(history.newest().run)};
    one.left_out = std::count_if(history.runs.begin(), history.runs.end(),
                                 [](const Result& run) { return flaw_of(run) != Flaw::none; });
    if (const auto found = obstacle(history, calendar)) {
      one.status = Status::cannot_judge;
      one.reason = found->id;
      one.message = found->message;
    } else if (tracked_metrics(history.newest()).empty()) {
      one.status = Status::cannot_judge;
      one.reason = name_of(Flaw::invalid);
      one.message =
          "Its newest run has no figure that Stoker follows: " + history.newest().run_dir.value_or("");
    }
    cases.push_back(std::move(one));
  }
  give_titles(cases);
  if (!ended.empty()) {
    const History& last = **std::max_element(
        ended.begin(), ended.end(),
        [](const History* a, const History* b) { return last_start(*a) < last_start(*b); });
    notes.push_back(
        {kHistoryEnded, fmt::format("Not judged, being retired, replaced by other settings or run only "
                                    "once: {}. The latest is {}, last run on {}.",
                                    plural(ended.size(), "configuration"), workload_title(last.newest().run),
                                    short_time(last_start(last)))});
  }
  return cases;
}

}  // namespace stoker::regress
