#include "reporting/catalog/run_set.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/base/units.h"
#include "engine/record/tree.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/provenance.h"

namespace stoker {
namespace {

bool are_back_to_back(const Result* before, const Result* after) {
  constexpr double kLongestGapSeconds = 60;
  return after->run.started - before->run.started - before->run.elapsed_s < kLongestGapSeconds;
}

void choose_newest(RunSet& set) {
  const Protocol protocol = protocol_of(set.identity().workload);
  const auto longest = static_cast<long>(protocol.total());
  const auto recent = set.runs.end() - std::min(longest, std::ssize(set.runs));
  auto first = set.runs.end() - 1;
  for (auto run = recent; run + 1 < set.runs.end(); ++run) {
    if (is_warm_up(**run)) first = run + 1;
  }
  // Where no warm-up marks a set's start, only its number and its pace can.
  if (!protocol.warm_up && set.runs.end() - recent == longest &&
      std::equal(recent, set.runs.end() - 1, recent + 1, are_back_to_back)) {
    first = std::find_if_not(recent, set.runs.end(), [](const Result* run) { return is_warm_up(*run); });
  }
  if (const auto loops = last_loops(set.runs); worst_run(loops) != set.runs.back())
    first = std::min(first, set.runs.end() - std::ssize(loops));
  set.reported.assign(first, set.runs.end());
  for (auto run = set.runs.begin(); run != first; ++run) {
    if (is_warm_up(**run)) continue;
    ++set.older_runs;
    if ((*run)->verdict != Verdict::pass) ++set.older_failures;
  }
  if (is_warm_up(*set.runs.back())) {
    set.reported.clear();
    set.verdict = Verdict::invalid;
    set.note = "nothing follows the warm-up";
  }
}

/// Every run of v1.0 is such a one: the rules of that round did not name the folders.
bool was_named_by_submitter(const Result& run) {
  return is_from_reference(run) && !parse_time(file_name(run.run_dir.value_or("")));
}

/// Some submitters keep each host's files apart, as in run1/host1/.
std::string set_folder(const Result& run) {
  std::string folder = parent_path(run.run_dir.value_or(""));
  if (!was_named_by_submitter(run)) return folder;
  const std::string name = lower(file_name(folder));
  const std::string stem = name.substr(0, name.find_last_not_of("0123456789_- ") + 1);
  return stem != name && stem.ends_with("run") ? parent_path(folder) : folder;
}

void choose_by_protocol(RunSet& set) {
  Protocol protocol = protocol_of(set.identity().workload);
  // v1.0 had no warm-up.
  if (was_named_by_submitter(*set.runs.front()) && std::ssize(set.runs) <= protocol.runs)
    protocol.warm_up = false;
  const size_t wanted = is_split_run(set.runs) ? set.runs.size() : static_cast<size_t>(protocol.total());
  if (set.runs.size() > wanted) {
    set.verdict = Verdict::invalid;
    set.note = fmt::format("{} where the rules want {}: remove the others, or name the runs to report",
                           plural(set.runs.size(), "run"), wanted);
    return;
  }
  // Which run of a part of a set was the warm-up, only its label can tell.
  const bool skips_first = protocol.warm_up && (set.runs.size() == wanted || is_warm_up(*set.runs.front()));
  set.reported.assign(set.runs.begin() + (skips_first ? 1 : 0), set.runs.end());
  if (set.runs.size() < wanted)
    set.note = fmt::format("only {} of the rules' {} runs", set.runs.size(), wanted);
}

/// A nightly suite prunes an old run down to its result, and leaves what users added or edited.
bool was_pruned(const Result& run) {
  const std::string folder = run.run_dir.value_or("");
  return !is_submitted(run.run) && !path_exists(join_path(folder, kEvidenceFile)) &&
         check_run_files(folder).intact == std::vector<std::string>{kResultFile};
}

/// A file that the run saved and no longer has.
std::optional<std::string> lost_file(const Result& run) {
  if (is_from_reference(run)) return std::nullopt;
  const std::string folder = run.run_dir.value_or("");
  if (is_submitted(run.run) && !path_exists(join_path(folder, kSummaryFile))) return kSummaryFile;
  const std::vector<std::string> missing = missing_run_files(folder);
  return missing.empty() ? std::nullopt : std::optional(printable(missing.front()));
}

void note_lost_files(RunSet& set) {
  for (const Result* run : set.reported) {
    const std::optional<std::string> lost = lost_file(*run);
    if (!lost) continue;
    set.lost_a_file = !was_pruned(*run);
    set.note = set.lost_a_file ? "a run has lost its " + *lost : "a run was pruned to its result";
    if (set.lost_a_file) return;
  }
}

/// What the reference's files do not say of one run is no difference from another.
bool have_other_settings(const Result& one, const Result& other) {
  if (!is_from_reference(one) || !is_from_reference(other)) return one.settings_hash != other.settings_hash;
  for (const auto& [key, value] : one.settings.items()) {
    const Json& others = lookup(other.settings, key);
    if (!value.is_null() && !others.is_null() && value != others) return true;
  }
  return one.run.workload != other.run.workload || one.run.model != other.run.model;
}

void judge_reported(RunSet& set) {
  for (const Result* run : set.reported) set.verdict = worse(set.verdict, run->verdict);
  const auto differs = [&](const Result* run) {
    return std::ranges::any_of(set.reported,
                               [&](const Result* other) { return have_other_settings(*run, *other); });
  };
  if (set.verdict == Verdict::error) {
    set.note = "a run broke";
    set.reported.clear();
    return;
  }
  note_lost_files(set);
  if (set.lost_a_file) set.verdict = is_submitted(set.identity()) ? Verdict::error : Verdict::invalid;
  if (set.verdict == Verdict::error) {
    set.reported.clear();
  } else if (!is_split_run(set.reported) && std::ranges::any_of(set.reported, differs)) {
    set.verdict = Verdict::invalid;
    set.note = "the runs' settings differ";
    set.reported.clear();
  }
}

}  // namespace

Protocol protocol_of(const std::string& workload) { return submission_of(workload).protocol; }

std::string set_key(const Result& run) {
  if (is_submitted(run.run) && !was_named_by_submitter(run)) return set_folder(run);
  return fmt::format("{}\n{}\n{}\n{}{}{}{}", set_folder(run), run.run.system, run.run.workload, run.run.model,
                     run.settings_hash, dump_json(run.tunables, -1), run.run.sweep);
}

std::vector<RunSet> group_runs(const std::vector<Result>& runs) {
  std::map<std::string, RunSet> by_key;
  for (const Result& run : runs) {
    if (run.run.action != Action::run) continue;
    RunSet& set = by_key[set_key(run)];
    set.folder = set_folder(run);
    set.runs.push_back(&run);
  }
  std::vector<RunSet> sets;
  for (auto& [key, set] : by_key) {
    is_submitted(set.identity()) ? choose_by_protocol(set) : choose_newest(set);
    judge_reported(set);
    sets.push_back(std::move(set));
  }
  return sets;
}

std::vector<const Result*> last_loops(const std::vector<const Result*>& runs) {
  auto first = runs.end() - 1;
  const auto leads_to = [](const Result* before, const Result* after) {
    return before->verdict != Verdict::error && !before->run.command.empty() &&
           before->run.command == after->run.command && are_back_to_back(before, after);
  };
  while (first != runs.begin() && leads_to(*(first - 1), *first)) --first;
  return {first, runs.end()};
}

const Result* worst_run(const std::vector<const Result*>& runs) {
  const Result* worst = runs.front();
  for (const Result* run : runs) {
    if (worse(worst->verdict, run->verdict) == run->verdict) worst = run;
  }
  return worst;
}

bool is_split_run(const std::vector<const Result*>& runs) {
  const auto is_split = runs.empty() ? nullptr : submission_of(runs.front()->run.workload).is_split_run;
  return is_split != nullptr && is_split(runs);
}

}  // namespace stoker
