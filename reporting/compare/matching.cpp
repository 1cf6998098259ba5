#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "engine/base/statistics.h"
#include "engine/base/units.h"
#include "reporting/catalog/catalog.h"
#include "reporting/compare/stages.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/qualifiers.h"

// Decides which runs may be held against which.
namespace stoker::compare {
namespace {

constexpr double kWidestRecallGap = 0.01;
constexpr size_t kMostRepeats = 20;  // A nightly tree is a side too, and its past is not the system of today.

bool same_workload(const Result& a, const Result& b) {
  return a.run.workload == b.run.workload && a.run.model == b.run.model && a.run.action == b.run.action;
}

bool same_settings(const Result& a, const Result& b) {
  if (!same_workload(a, b)) return false;
  return a.run.tool == b.run.tool ? a.settings_hash == b.settings_hash : settings_differences(a, b).empty();
}

bool same_setup(const Result& a, const Result& b) { return setup_differences(a, b).empty(); }

/// Whether at least their rates compare.
bool same_load(const Repeats& a, const Repeats& b) {
  return !load_differences(a, b).bear_on(Metric::Role::rate);
}

std::string title_with_label(const Result& run) {
  return qualified_title(run, workload_title) + (run.run.label.empty() ? "" : " [" + run.run.label + "]");
}

Omission omit(const Side& side, const Repeats& runs, std::string id, std::string message) {
  Omission omission{side.name, title_with_label(*runs.back()), std::move(id), std::move(message)};
  for (const Result* run : runs) omission.runs.push_back(run->run_dir.value_or(""));
  return omission;
}

void omit_flawed(const Side& side, const Repeats& runs, std::vector<Omission>& omissions) {
  std::map<Flaw, Repeats> by_flaw;
  for (const Result* run : runs) by_flaw[flaw_of(*run)].push_back(run);
  for (const auto& [flaw, flawed] : by_flaw) {
    const std::string newest = flawed.back()->run_dir.value_or("");
    const std::string others =
        flawed.size() == 1 ? "" : fmt::format(", like {} before it", plural(flawed.size() - 1, "run"));
    omissions.push_back(
        omit(side, flawed, name_of(flaw), fmt::format("{} {}{}.", newest, describe_flaw(flaw), others)));
  }
}

/// A side's usable runs, grouped by everything that a user can set.
std::vector<Repeats> configurations(const Side& side, std::vector<Omission>& omissions) {
  if (const auto copied = describe_copies(side.copies)) {
    omissions.push_back({.system = side.name, .id = copied->id, .message = copied->message});
    for (const CopiedRun& copy : side.copies) omissions.back().runs.push_back(copy.folder);
  }
  std::vector<Repeats> groups;
  for (const Result& run : side.runs) {
    if (is_broken(run)) {
      omissions.push_back(omit(side, {&run}, name_of(Flaw::broken), run.findings.front().message));
      continue;
    }
    auto group = std::find_if(groups.begin(), groups.end(), [&](const Repeats& repeats) {
      const Result& first = *repeats.front();
      return same_settings(first, run) && first.run.label == run.run.label &&
             first.run.sweep == run.run.sweep && first.run.store == run.run.store && same_setup(first, run);
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&run);
  }
  for (Repeats& group : groups) {
    // Client-limited runs give lower bounds, and are used only when there is nothing better.
    const bool any_sound = std::any_of(group.begin(), group.end(),
                                       [](const Result* run) { return flaw_of(*run) == Flaw::none; });
    const Flaw usable = any_sound ? Flaw::none : Flaw::client_limited;
    const auto flawed = std::stable_partition(group.begin(), group.end(),
                                              [&](const Result* run) { return flaw_of(*run) == usable; });
    omit_flawed(side, {flawed, group.end()}, omissions);
    group.erase(flawed, group.end());
    if (group.size() > kMostRepeats) group.erase(group.begin(), group.end() - kMostRepeats);
  }
  std::erase_if(groups,
                [](const Repeats& group) { return group.empty() || tracked_metrics(*group.back()).empty(); });
  return groups;
}

std::optional<double> mean_of(const Repeats& runs, const std::string& key) {
  std::vector<double> values;
  for (const Result* run : runs) {
    if (const auto value = lookup_number(run->metrics, key)) values.push_back(*value);
  }
  return values.empty() ? std::nullopt : std::optional(mean(values));
}

double headline_rate(const Repeats& runs) {
  for (const Metric& metric : tracked_metrics(*runs.back())) {
    if (metric.role == Metric::Role::rate) return mean_of(runs, metric.key).value_or(0);
  }
  return 0;
}

/// Pairs the configurations of the first side with those of one other.
class Pairing {
 public:
  Pairing(Comparison& comparison, size_t side, std::vector<Repeats> base, std::vector<Repeats> other)
      : comparison_(comparison), side_(side), base_(std::move(base)), other_(std::move(other)) {}

  void run() {
    const auto same_label = [](const Repeats& a, const Repeats& b) {
      return a.back()->run.label == b.back()->run.label;
    };
    // A swept flag, such as the driver, may be neither a setting nor a tunable.
    pair_up([&](const Repeats& a, const Repeats& b) {
      return same_label(a, b) && same_setup(*a.back(), *b.back()) &&
             a.back()->run.sweep == b.back()->run.sweep;
    });
    pair_up([&](const Repeats& a, const Repeats& b) {
      return same_label(a, b) && same_setup(*a.back(), *b.back());
    });
    // Each site may tune, so failing that, each side's fastest tuning under a load stands for it.
    const auto faster = [](const Repeats& a, const Repeats& b) {
      return headline_rate(a) > headline_rate(b);
    };
    std::stable_sort(base_.begin(), base_.end(), faster);
    std::stable_sort(other_.begin(), other_.end(), faster);
    // Labels that only name each side's runs ("before", "after") do not keep them apart.
    const auto labels_fit = [&](const Repeats& a, const Repeats& b) {
      return same_label(a, b) || (labels_of(base_, *a.back()) == 1 && labels_of(other_, *b.back()) == 1);
    };
    pair_up([&](const Repeats& a, const Repeats& b) {
      return labels_fit(a, b) && same_load(a, b) && !is_matched(a, true);
    });
    // Where they share no load, their figures are still shown side by side.
    pair_up([&](const Repeats& a, const Repeats& b) { return labels_fit(a, b) && !is_matched(a, false); });
    name_leftovers(0, base_, side_, other_);
    name_leftovers(side_, other_, 0, base_);
  }

 private:
  template <typename Fits>
  void pair_up(const Fits& fits) {
    for (const Repeats& a : base_) {
      for (const Repeats& b : other_) {
        if (paired_.contains(a.back()) || paired_.contains(b.back())) continue;
        if (same_settings(*a.back(), *b.back()) && fits(a, b)) pair(a, b);
      }
    }
  }

  void pair(const Repeats& a, const Repeats& b) {
    paired_.insert({a.back(), b.back()});
    const auto recall_a = mean_of(a, "recall");
    const auto recall_b = mean_of(b, "recall");
    if (recall_a && recall_b && std::abs(*recall_a - *recall_b) > kWidestRecallGap + 1e-9) {
      comparison_.omissions.push_back(
          omit(comparison_.sides[side_], b, "recall_differs",
               fmt::format(
                   "Its recall is {:.3f}, and that of {} is {:.3f}: rates compare only within {} of recall.",
                   *recall_b, comparison_.sides[0].name, *recall_a, kWidestRecallGap)));
      return;
    }
    Result shared = *a.back();
    if (shared.run.store != b.back()->run.store) shared.run.store.clear();
    const std::string& label = shared.run.label;
    const bool labelled = !label.empty() && label == b.back()->run.label;
    Match match{.side = side_,
                .title = qualified_title(shared, workload_title) + (labelled ? " [" + label + "]" : ""),
                .base = a,
                .other = b,
                .tunables = setup_differences(*a.back(), *b.back()),
                .loads = load_differences(a, b)};
    match.same_runs =
        !drop_shared_runs(match.other, side_, a, 0) && !drop_shared_runs(match.base, 0, b, side_);
    comparison_.matches.push_back(std::move(match));
  }

  /// A run that both folders hold counts for one side. Returns false, and drops none, if none would be left.
  bool drop_shared_runs(Repeats& runs, size_t side, const Repeats& opposite_runs, size_t opposite) {
    std::set<std::string> theirs;
    for (const Result* run : opposite_runs) theirs.insert(fingerprint_of(*run));
    Repeats own;
    Repeats shared;
    for (const Result* run : runs) (theirs.contains(fingerprint_of(*run)) ? shared : own).push_back(run);
    if (own.empty()) return false;
    runs = own;
    if (shared.empty()) return true;
    comparison_.omissions.push_back(
        omit(comparison_.sides[side], shared, std::string(kCopiedRun.id),
             fmt::format("It shares {} with {}, and only that side counts what they share.",
                         plural(shared.size(), "run"), comparison_.sides[opposite].name)));
    return true;
  }

  /// Whether the first side already has a pair with these settings and this label.
  bool is_matched(const Repeats& runs, bool under_its_load) const {
    return std::ranges::any_of(base_, [&](const Repeats& group) {
      const Result& run = *group.back();
      return paired_.contains(&run) && same_settings(run, *runs.back()) &&
             run.run.label == runs.back()->run.label && (!under_its_load || same_load(group, runs));
    });
  }

  static size_t labels_of(const std::vector<Repeats>& groups, const Result& run) {
    std::set<std::string> labels;
    for (const Repeats& group : groups) {
      if (same_settings(*group.back(), run)) labels.insert(group.back()->run.label);
    }
    return labels.size();
  }

  void name_leftovers(size_t side, const std::vector<Repeats>& groups, size_t opposite,
                      const std::vector<Repeats>& candidates) {
    const std::string& other_name = comparison_.sides[opposite].name;
    for (const Repeats& group : groups) {
      const Result& run = *group.back();
      if (paired_.contains(&run)) continue;
      const Result* nearest = nullptr;
      for (const Repeats& candidate : candidates) {
        const Result& other = *candidate.back();
        if (same_workload(run, other) &&
            (nearest == nullptr ||
             settings_differences(run, other).size() <= settings_differences(run, *nearest).size()))
          nearest = &other;
      }
      std::string id = "no_counterpart";
      std::string message = fmt::format("{} has no usable run of it.", other_name);
      if (nearest != nullptr && same_settings(run, *nearest)) {
        message = fmt::format("{} has no run with this label and these tunables.", other_name);
        if (!same_setup(run, *nearest)) message += " " + summarize(setup_differences(run, *nearest));
      } else if (nearest != nullptr) {
        id = "settings_differ";
        message = fmt::format("Its settings differ from those of {}. {}", other_name,
                              summarize(settings_differences(run, *nearest)));
      }
      comparison_.omissions.push_back(omit(comparison_.sides[side], group, id, message));
    }
  }

  Comparison& comparison_;
  const size_t side_;
  std::vector<Repeats> base_;
  std::vector<Repeats> other_;
  std::set<const Result*> paired_;  ///< the newest run of each group
};

/// Matches of one workload get what sets them apart in their titles.
void tell_apart(std::vector<Match>& matches) {
  std::vector<std::string> additions(matches.size());
  for (size_t i = 0; i < matches.size(); ++i) {
    Repeats twins;
    for (const Match& twin : matches) {
      if (twin.side == matches[i].side && twin.title == matches[i].title) twins.push_back(twin.base.back());
    }
    additions[i] = distinction(*matches[i].base.back(), twins);
  }
  for (size_t i = 0; i < matches.size(); ++i) matches[i].title += additions[i];
}

}  // namespace

void match_runs(Comparison& comparison) {
  const std::vector<Repeats> base = configurations(comparison.sides[0], comparison.omissions);
  for (size_t side = 1; side < comparison.sides.size(); ++side) {
    Pairing(comparison, side, base, configurations(comparison.sides[side], comparison.omissions)).run();
  }
  tell_apart(comparison.matches);
}

}  // namespace stoker::compare
