#include "reporting/explain/pairing.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/record/mounts.h"
#include "engine/record/tree.h"
#include "reporting/catalog/copies.h"
#include "reporting/catalog/tree_path.h"
#include "reporting/compare/loads.h"
#include "reporting/explain/contrast.h"
#include "reporting/judge/flaw.h"
#include "reporting/text/sentences.h"

namespace stoker::explain {
namespace {

/// More runs would add little, and the evidence of each is read.
constexpr size_t kUsualRuns = 7;
/// Runs further apart are of different nights.
constexpr double kNightS = 12 * 3600;

bool of_one_workload(const Result& a, const Result& b) {
  return a.run.workload == b.run.workload && a.run.model == b.run.model && a.run.action == b.run.action &&
         is_of_fingerprint(a) == is_of_fingerprint(b);
}

bool of_one_configuration(const Result& a, const Result& b) {
  return of_one_workload(a, b) && a.settings_hash == b.settings_hash &&
         !compare::load_differences({&a}, {&b}).bear_on(Metric::Role::rate);
}

bool on_same_storage(const Result& a, const Result& b) {
  if (a.run.system != b.run.system || a.run.store != b.run.store) return false;
  const auto mounts_of = [](const Result& run) {
    const Json& listed = run.hosts.empty() ? run.hosts : lookup(run.hosts.front(), "mounts");
    return listed.is_array() ? listed.get<std::vector<Mount>>() : std::vector<Mount>();
  };
  const std::vector<Mount> these = mounts_of(a);
  const std::vector<Mount> those = mounts_of(b);
  return these.empty() || those.empty() ||
         std::ranges::find_first_of(these, those, same_storage) != these.end();
}

using Traits = std::map<StorageTrait::Kind, const Result*>;

/// One invocation of the fingerprint ends where a trait is measured again.
Traits fingerprint_before(const Result& run, const Runs& candidates) {
  Traits traits;
  for (const Result* candidate : candidates) {
    if (std::abs(candidate->run.started - run.run.started) > kNightS) continue;
    const std::optional<StorageTrait> trait = trait_of(*candidate);
    if (!trait || !on_same_storage(run, *candidate)) continue;
    if (traits.empty() || traits.contains(trait->kind)) {
      if (candidate->run.started > run.run.started) break;
      traits.clear();
    }
    traits[trait->kind] = candidate;
  }
  return traits;
}

Runs pointers_to(const std::vector<Result>& runs) {
  Runs pointers;
  pointers.reserve(runs.size());
  for (const Result& run : runs) pointers.push_back(&run);
  return pointers;
}

bool is_same_run(const Result& a, const Result& b) {
  return a.run.started == b.run.started && fingerprint_of(a) == fingerprint_of(b);
}

/// The newest of each configuration, from the last night that the runs have.
Runs last_night_of(const std::vector<Result>& runs) {
  Runs newest;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    if (runs.back().run.started - run->run.started > kNightS) break;
    if (std::ranges::none_of(newest, [&](const Result* later) { return of_one_configuration(*later, *run); }))
      newest.insert(newest.begin(), &*run);
  }
  return newest;
}

std::string titles_in(const Operand& side) {
  std::set<std::string> titles;
  for (const Result* run : last_night_of(side.named)) titles.insert(workload_title(run->run));
  return and_list({titles.begin(), titles.end()});
}

void refuse_several_systems(const Operand& side) {
  std::set<std::string> folders;
  for (const Result& run : side.named) {
    const std::string folder = run.run_dir.value_or("");
    if (!is_broken(run))
      folders.insert(printable(
          shell_word(join_path(organization_folder(folder), "results/" + folder_name(run.run.system)))));
  }
  std::set<std::string> systems;
  for (const Result& run : side.named) {
    if (!is_broken(run)) systems.insert(run.run.system);
  }
  if (systems.size() < 2) return;
  throw Refusal(fmt::format("{} holds the runs of {} systems.", printable(side.text), systems.size()),
                "Name one system's folder: " + join({folders.begin(), folders.end()}, " or "));
}

}  // namespace

bool is_of_fingerprint(const Result& run) { return trait_of(run).has_value(); }

Runs usual_among(Runs runs) {
  const auto is_flawed = [](const Result* run) { return flaw_of(*run) != Flaw::none; };
  if (!std::ranges::all_of(runs, is_flawed)) std::erase_if(runs, is_flawed);
  const Result& newest = *runs.back();
  std::erase_if(runs, [&](const Result* run) {
    return flaw_of(*run) != flaw_of(newest) || run->run.method != newest.run.method ||
           !of_one_configuration(*run, newest) || !on_same_storage(*run, newest);
  });
  if (runs.size() > kUsualRuns) runs.erase(runs.begin(), runs.end() - kUsualRuns);
  return runs;
}

Operand load_operand(const std::string& text) {
  const size_t at = path_exists(text) ? std::string::npos : text.rfind('@');
  std::string folder = text.substr(0, at);
  if (file_name(folder) == kResultFile && !is_folder(folder)) folder = parent_path(absolute_path(folder));
  Operand side{.text = text, .named = load_runs({folder})};
  std::erase_if(side.named, [](const Result& run) { return !is_measurement(run); });
  remove_copies(side.named);
  if (side.named.empty()) {
    throw Refusal(fmt::format("{} holds no runs to explain.", printable(folder)),
                  "Name a run's folder, or the --results-dir of a run or a suite.");
  }
  refuse_several_systems(side);
  const Result& newest = side.named.back();
  // A run or a workload that is named alone still has the fingerprints of its tree.
  const std::string organization = organization_folder(newest.run_dir.value_or(""));
  const std::string system = join_path(organization, "results/" + folder_name(newest.run.system));
  const bool is_part =
      !organization.empty() && absolute_path(folder).starts_with(absolute_path(system) + "/");
  side.fingerprints = is_part ? load_runs({system}) : side.named;
  std::erase_if(side.fingerprints, [](const Result& run) { return !is_of_fingerprint(run); });
  if (at == std::string::npos) return side;
  const std::string last_date = iso_time(newest.run.started).substr(0, 10);
  const std::string date = text.substr(at + 1);
  std::erase_if(side.named,
                [&](const Result& run) { return iso_time(run.run.started).substr(0, 10) != date; });
  if (side.named.empty()) {
    throw Refusal(
        fmt::format("{} holds no run that began on '{}'.", printable(folder), printable(date)),
        fmt::format("Give a date in UTC, as in {}@{}, which is its newest.", printable(folder), last_date));
  }
  return side;
}

void add_fingerprints(std::vector<Pair>& pairs, const Runs& good_candidates, const Runs& bad_candidates) {
  std::map<StorageTrait::Kind, Pair> traits;
  const auto add = [&](const Runs& runs, const Runs& candidates, Runs Pair::*side) {
    for (const Result* run : runs) {
      for (const auto& [kind, found] : fingerprint_before(*run, candidates)) {
        if (std::ranges::count(traits[kind].*side, found) == 0) (traits[kind].*side).push_back(found);
      }
    }
  };
  for (const Pair& pair : pairs) {
    add(pair.good, good_candidates, &Pair::good);
    add(pair.bad, bad_candidates, &Pair::bad);
  }
  for (const Pair& pair : pairs) {
    if (const auto own = trait_of(*pair.bad.back())) traits.erase(own->kind);
  }
  const auto start = [](const Result* run) { return run->run.started; };
  for (auto& [kind, pair] : traits) {
    // One that was taken before both runs says nothing of what changed between them.
    std::erase_if(pair.bad, [&, &good = pair.good](const Result* run) {
      return std::ranges::any_of(good, [&](const Result* other) { return is_same_run(*run, *other); });
    });
    if (pair.good.empty() || pair.bad.empty()) continue;
    std::ranges::sort(pair.good, {}, start);
    std::ranges::sort(pair.bad, {}, start);
    pairs.push_back({usual_among(pair.good), pair.bad});
  }
}

std::vector<Pair> pair_up(const Operand& good, const Operand& bad) {
  std::vector<Pair> pairs;
  std::vector<Pair> unlike;
  bool shares_runs = false;
  for (const Result* run : last_night_of(bad.named)) {
    Runs alike;
    Runs related;
    for (const Result& other : good.named) {
      if (is_same_run(other, *run)) {
        shares_runs = true;
      } else if (of_one_workload(other, *run)) {
        (of_one_configuration(other, *run) ? alike : related).push_back(&other);
      }
    }
    if (!alike.empty()) pairs.push_back({usual_among(alike), {run}});
    if (alike.empty() && !related.empty()) unlike.push_back({{related.back()}, {run}});
  }
  if (pairs.empty() && shares_runs) return {};
  if (pairs.empty() && unlike.empty()) {
    throw Refusal(fmt::format("The two share no workload: {} has {}, and {} has {}.", printable(good.text),
                              printable(titles_in(good)), printable(bad.text), printable(titles_in(bad))),
                  "Run the same command, or `stoker suite fingerprint`, on both sides.");
  }
  pairs.insert(pairs.end(), unlike.begin(), unlike.end());
  add_fingerprints(pairs, pointers_to(good.fingerprints), pointers_to(bad.fingerprints));
  return pairs;
}

}  // namespace stoker::explain
