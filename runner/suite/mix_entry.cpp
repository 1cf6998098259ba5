#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/builtin.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "runner/mix/mix_plan.h"
#include "runner/suite/entry_kinds.h"

namespace stoker::suite {
namespace {

/// The suite says where things go, and its other flags stand where the mix file is silent.
mix::Surroundings surroundings_of(const Value& entry, const Defaults& defaults) {
  mix::Surroundings around = {.defaults = defaults.options};
  const mix::Overrides flags;
  const auto pass_on = [&](const AnySetting& flag, const Value& value) {
    around.overrides.set(flag.name(), value);
  };
  const RunFlags shared(defaults.options);
  pass_on(flags.results_dir, shared.results_dir.typed());
  pass_on(flags.system, shared.system.typed());
  if (!defaults.storage_folders.empty()) {
    pass_on(flags.storage_dir, Value::scalar(flags.storage_dir.name(), join(defaults.storage_folders, ",")));
    around.own_levels = defaults.own_levels;
  }
  pass_on(flags.clean, entry["clean"] ? entry["clean"] : defaults.keys["clean"]);
  pass_on(flags.duration, entry["duration"]);
  pass_on(flags.alone, entry["alone"]);
  pass_on(flags.store, defaults.keys["store"]);
  return around;
}

/// All that defines the mix, so that a suite which resumes notices an edit of its file.
std::vector<std::string> defining_words(const mix::Mix& planned) {
  std::vector<std::string> words = {"mix", planned.name,
                                    fmt::format("{} {}", planned.duration_s, planned.window_s)};
  const RunFlags flags;
  for (const mix::Member& member : planned.members) {
    const std::vector<std::string> own =
        words_without(member.run.arguments(), {&flags.results_dir, &flags.make_parents});
    words.push_back(fmt::format("{} {} {} {} {} {}", member.name, member.start_s, member.duration_s,
                                member.alone_s, join(member.slos, ";"), join(own, " ")));
  }
  for (const mix::Event& event : planned.events) {
    words.push_back(fmt::format("{} {} {} {} {}", event.at_s, event.phase, event.run, event.undo,
                                event.undo_at_s.value_or(0)));
    if (!event.until.empty()) words.push_back(fmt::format("{} {}", event.until, event.limit_s.value_or(0)));
    if (event.end_after_s) words.push_back(fmt::format("{}", *event.end_after_s));
  }
  return words;
}

/// Each workload alone, and none of the events, which may take storage down.
Entry rehearse_members(const std::string& name, const mix::Mix& planned, const Defaults& defaults) {
  Entry whole = {.name = name};
  for (const mix::Event& event : planned.events) {
    for (const std::string& command : {event.run, event.until, event.undo}) {
      if (!command.empty() && std::ranges::count(whole.untried, command, &UntriedCommand::text) == 0)
        whole.untried.push_back({command, planned.folder});
    }
  }
  for (const mix::Member& member : planned.members) {
    const Entry own = rehearsal_of(member.run, defaults);
    whole.untried.insert(whole.untried.end(), own.untried.begin(), own.untried.end());
    for (StepGroup group : own.groups) {
      group.name = member.name + " " + group.name;
      group.steps[0].title = group.name;
      whole.groups.push_back(std::move(group));
    }
  }
  return whole;
}

}  // namespace

Entry read_mix_entry(const Value& entry, const Defaults& defaults) {
  constexpr int64_t kMostMixRuns = 1000;
  entry.allow_keys({"mix", "name", "runs", "clean", "duration", "alone", "rehearsal"});
  const bool has_small_file = defaults.rehearses && entry["rehearsal"];
  const Value file = entry[has_small_file ? "rehearsal" : "mix"];
  if (defaults.division != Division::whatif)
    file.refuse("has no place in a submission: MLPerf Storage has no mixes.", "Move it to a whatif suite.");
  const bool is_builtin = find_builtin("mixes", file.text()).has_value();
  const std::string path = is_builtin ? file.text() : join(resolve_paths(file, defaults.base_folder), ",");
  if (!is_builtin && !path_exists(path)) {
    file.refuse(fmt::format("names {}, which does not exist.", printable(path)),
                fmt::format("Give a mix file, or one of {}.", join(builtin_names("mixes"), ", ")));
  }
  const mix::Mix planned = mix::load_mix(path, surroundings_of(entry, defaults));
  const std::string name = entry["name"].text_or("mix/" + planned.name);
  if (defaults.rehearses && !has_small_file) return rehearse_members(name, planned, defaults);

  StepGroup group = {.name = "run"};
  const int64_t runs = entry["runs"].integer_or(1, 1, kMostMixRuns);
  for (int64_t run = 1; run <= runs; ++run) {
    mix::Mix once = planned;
    once.clean = planned.clean && run == runs;
    const auto run_once = [once, folders = defaults.storage_folders](Launcher& launcher) {
      Result result = launcher.run_mix(once);
      // The suite's own folder goes only if it is left empty.
      for (const std::string& folder : once.clean ? folders : std::vector<std::string>())
        rmdir(folder.c_str());
      return result;
    };
    group.steps.push_back({.title = runs == 1 ? "run" : fmt::format("run {} of {}", run, runs),
                           .arguments = planned.command,
                           .definition = defining_words(planned),
                           .plan = [once](Launcher&) { return plan_mix(once); },
                           .run = run_once});
  }
  return {.name = name, .groups = {group}};
}

}  // namespace stoker::suite
