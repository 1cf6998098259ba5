#include "runner/suite/resume.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/private_text.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/base/units.h"
#include "engine/record/mix_evidence.h"
#include "reporting/catalog/catalog.h"

namespace stoker::suite {
namespace {

/// Time for the next run's planning and preflight, which still belong to the gap.
constexpr double kStartUpSeconds = 10;

/// Why the next run would no longer follow these closely enough for rule 2.1.18.
std::optional<std::string> break_too_long(const std::vector<Result>& runs, double now) {
  const double gap = now - runs.back().run.started - runs.back().run.elapsed_s;
  const double shortest =
      std::ranges::min(runs, {}, [](const Result& run) { return run.run.elapsed_s; }).run.elapsed_s;
  if (gap >= 0 && gap + kStartUpSeconds < shortest) return std::nullopt;
  return fmt::format("its runs must be consecutive (rule 2.1.18), and the last ended {} ago",
                     format_seconds(std::abs(gap)));
}

std::string defining_text(const StepGroup& group) {
  std::string text;
  for (const Step& step : group.steps) {
    std::vector<std::string> words = step.definition.empty() ? step.arguments : step.definition;
    // The tree may be moved, and the keys of the file put in another order, between two sittings.
    std::erase_if(words, [](const std::string& word) {
      return word.starts_with("--results-dir=") || word.starts_with("--make-parents=");
    });
    std::ranges::sort(words);
    text += step.title + "\n" + join(words, "\n") + "\n\n";
  }
  return text;
}

std::string plain_definition(const std::string& text) { return sha256_hex(text).substr(0, 16); }

/// A mix's own definition holds its events and its workloads' flags.
bool may_hold_commands(const Step& step) {
  return !step.definition.empty() || !commands_in(step.arguments).empty();
}

bool is_defined_by(const StepGroup& group, const std::string& definition) {
  const std::string text = defining_text(group);
  return definition == plain_definition(text) || matches_password_hash(text, definition);
}

GroupProgress group_progress(const Suite& suite, const StepGroup& group, const GroupRecord& record,
                             double now) {
  if (record.definition.empty()) return {.why_repeated = "--restart was given"};
  if (!is_defined_by(group, record.definition)) return {.why_repeated = "its options have changed"};
  GroupProgress progress;
  for (size_t i = 0; i < std::min(record.runs.size(), group.steps.size()); ++i) {
    const auto folder = recorded_run_folder(suite, record.runs[i]);
    if (!folder && !record.runs[i].empty()) {
      progress.why_repeated = fmt::format("{} is gone from the tree", group.steps[i].title);
      break;
    }
    Result result = folder ? load_run(*folder) : Result();
    if (!can_build_on(suite, group.steps[i], result)) {
      progress.why_repeated = fmt::format("{} {}", group.steps[i].title,
                                          result.verdict == Verdict::error ? "did not finish" : "fell short");
      // To go on from the run before one that fell short would be to pick the good ones.
      if (result.verdict != Verdict::error) progress.kept.clear();
      break;
    }
    progress.kept.push_back(std::move(result));
  }
  if (group.consecutive && !progress.kept.empty() && progress.kept.size() < group.steps.size()) {
    if (const auto reason = break_too_long(progress.kept, now)) return {.why_repeated = *reason};
  }
  return progress;
}

}  // namespace

std::vector<const Entry*> chosen_entries(const Suite& suite, const Selection& selection) {
  const auto is_named = [](const Entry& entry, const std::string& name) {
    return same_name(entry.name, name) || same_name(entry.name.substr(0, name.size() + 1), name + "/");
  };
  std::vector<std::string> names;
  std::vector<const Entry*> chosen;
  for (const Entry& entry : suite.entries) {
    names.push_back(entry.name);
    const auto names_it = [&](const std::string& name) { return is_named(entry, name); };
    if (selection.searches_only && !entry.groups_for) continue;
    if (selection.only.empty() || std::ranges::any_of(selection.only, names_it)) chosen.push_back(&entry);
  }
  for (const std::string& name : selection.only) {
    if (std::ranges::none_of(suite.entries, [&](const Entry& entry) { return is_named(entry, name); })) {
      throw Refusal(fmt::format("the suite has no entry '{}'.", printable(name)), suggest(name, names));
    }
  }
  if (chosen.empty())
    throw Refusal("no entry has a count of `auto` to search for.", "Leave --search-only out.");
  return chosen;
}

Journal journal_for(const Suite& suite, const Selection& selection) {
  Journal journal = read_journal(suite);
  if ((journal.reached_end && suite.is_whatif()) || !suite.resumes) journal.blocks.clear();
  journal.reached_end = false;
  const std::vector<const Entry*> chosen = chosen_entries(suite, selection);
  // Asking again for what-if entries that are done is asking for more runs of them.
  const bool new_round = suite.is_whatif() && !selection.only.empty() && !selection.restart &&
                         std::ranges::all_of(chosen, [&](const Entry* entry) {
                           return is_finished(suite, *entry, journal, unix_time());
                         });
  for (const Entry* entry : chosen) {
    for (const StepGroup& group : entry->groups) {
      if (new_round) journal.blocks.erase(group_key(*entry, group));
      if (selection.restart) journal.blocks[group_key(*entry, group)].definition.clear();
    }
  }
  return journal;
}

std::string group_key(const Entry& entry, const StepGroup& group) { return entry.name + "/" + group.name; }

std::string group_definition(const StepGroup& group) {
  const std::string text = defining_text(group);
  return std::ranges::any_of(group.steps, may_hold_commands) ? password_hash(text) : plain_definition(text);
}

std::optional<uint64_t> found_count(const Entry& entry, const Journal& journal) {
  if (!entry.groups_for) return std::nullopt;
  const auto record = journal.blocks.find(group_key(entry, entry.groups.front()));
  if (record == journal.blocks.end() || !is_defined_by(entry.groups.front(), record->second.definition))
    return std::nullopt;
  return record->second.count;
}

Entry with_found_count(Entry entry, const Journal& journal) {
  if (const auto count = found_count(entry, journal)) entry.groups = entry.groups_for(*count);
  return entry;
}

bool can_build_on(const Suite& suite, const Step& step, const Result& result) {
  if (result.verdict == Verdict::error || result.verdict == Verdict::refused) return false;
  // A stand-in for storage is invalid by its nature, and no repeat would change that.
  const bool only_unreal = result.verdict == Verdict::invalid && !result.run.store_kind().is_real;
  return result.verdict == Verdict::pass || !step.counts || suite.is_whatif() || only_unreal;
}

std::vector<GroupProgress> progress_of(const Suite& suite, const Entry& entry, const Journal& journal,
                                       double now) {
  std::vector<GroupProgress> all;
  std::string first_open;
  for (const StepGroup& group : entry.groups) {
    const auto record = journal.blocks.find(group_key(entry, group));
    const bool has_record = record != journal.blocks.end() && !record->second.runs.empty();
    if (has_record && !first_open.empty() && group.undoes_earlier) {
      return std::vector<GroupProgress>(entry.groups.size(), {.why_repeated = "its data has been removed"});
    }
    if (!has_record) {
      all.emplace_back();
    } else if (first_open.empty()) {
      all.push_back(group_progress(suite, group, record->second, now));
    } else {
      all.push_back({.why_repeated = fmt::format("its {} is repeated", first_open)});
    }
    if (first_open.empty() && all.back().kept.size() < group.steps.size()) first_open = group.name;
  }
  return all;
}

bool is_finished(const Suite& suite, const Entry& entry, const Journal& journal, double now) {
  const Entry counted = with_found_count(entry, journal);
  return progress_of(suite, counted, journal, now).back().kept.size() == counted.groups.back().steps.size();
}

bool is_recorded(const Suite& suite, const Journal& journal, const std::string& folder) {
  return std::ranges::any_of(journal.blocks, [&](const auto& group) {
    return std::ranges::any_of(group.second.runs, [&](const std::string& run) {
      return join_path(suite.system_folder(), run) == folder;
    });
  });
}

std::optional<std::string> run_left_behind(const Suite& suite, const Journal& journal) {
  if (!journal.under_way || journal.under_way->arguments.empty() || !is_folder(suite.system_folder()))
    return std::nullopt;
  const std::vector<std::string> arguments = strip_commands(journal.under_way->arguments);
  for (const Result& run : load_runs({suite.system_folder()})) {
    if (run.run.started < std::floor(journal.under_way->started) || is_recorded(suite, journal, *run.run_dir))
      continue;
    // Only the first run since then can be the step's, and only if it is of the same kind.
    const auto has_word = [&](const std::string& word) {
      return std::ranges::find(arguments, word) != arguments.end();
    };
    const std::vector<std::string> command = strip_commands(run.run.command);
    const bool same_command = command.size() >= arguments.size() &&
                              std::equal(arguments.rbegin(), arguments.rend(), command.rbegin());
    const bool same_kind = has_word(run.run.workload) &&
                           (has_word(name_of(run.run.action)) || run.run.workload == mix::kWorkloadName);
    const bool is_its = is_broken(run) ? same_kind : same_command;
    return is_its ? run.run_dir : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace stoker::suite
