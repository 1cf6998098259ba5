#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/run_set.h"
#include "runner/suite/entry_kinds.h"
#include "workloads/registry.h"

namespace stoker::suite {
namespace {

const Workload& workload_named_by(const Value& name) {
  std::vector<std::string> names;
  for (const Workload& workload : all_workloads()) names.push_back(workload.name);
  return find_workload(name.one_of(names));
}

Step request_step(std::string title, const Request& request) {
  return {.title = std::move(title),
          .arguments = request.arguments(),
          .plan = [request](Launcher& launcher) { return launcher.plan(request); },
          .run = [request](Launcher& launcher) { return launcher.run(request); }};
}

/// A key without a value takes its flag away.
void shrink(EntryReader& reader, const Value& rehearsal) {
  reader.overlay(rehearsal, {"runs"});
  for (const Value& key : rehearsal.entries()) {
    if (!key) reader.erase("--" + replace_all(lower(key.key()), "_", "-"));
  }
}

/// The entry's request for one action, whose own block of flags goes over the entry's.
Request entry_request(const Value& entry, const Defaults& defaults, const Workload& workload, Action action) {
  const RunFlags flags;
  EntryReader reader(entry, defaults, workload, action,
                     {&flags.model, &flags.results_dir, &flags.system, &flags.loops, &flags.dry_run},
                     {"workload", "model", "name", "store", "runs", "warm_up", "clean", "datagen", "run",
                      "action", "rehearsal"});
  // Sizing must be asked about the very run that will follow.
  if (const Value own = entry[action == Action::datagen ? "datagen" : "run"]) reader.overlay(own);
  if (const Value small = entry["rehearsal"]) {
    EntryReader only_checked = reader;
    shrink(defaults.rehearses ? reader : only_checked, small);
  } else if (defaults.rehearses) {
    entry.refuse("has no `rehearsal:`, so it would run at full size.",
                 "Add one with the flags that make it small, or leave --rehearse out.");
  }
  Request request = reader.finish(workload.name);
  request.division = workload.prepares_drives ? Division::whatif : defaults.division;
  return request;
}

/// A what-if run is saved beside a submission's tree, where the suite's journal does not follow it.
Step outside_the_tree(Step step) {
  step.arguments.clear();
  step.run = [run = step.run](Launcher& launcher) {
    Result result = run(launcher);
    result.run_dir.reset();
    return result;
  };
  return step;
}

StepGroup runs_group(const Value& entry, const Request& request, const Defaults& defaults) {
  constexpr int64_t kMostRuns = 1000;
  const Protocol protocol = request.action == Action::run ? protocol_of(request.workload) : Protocol();
  const Value fewer = defaults.rehearses ? entry["rehearsal"]["runs"] : Value();
  const int64_t runs = (fewer ? fewer : entry["runs"]).integer_or(protocol.runs, 1, kMostRuns);
  StepGroup group = {.name = name_of(request.action), .consecutive = protocol.consecutive};
  if (entry["warm_up"].boolean_or(protocol.warm_up)) {
    Request warm_up = request;
    RunFlags flags;
    flags.label.set(kWarmUpLabel);
    flags.write_to(warm_up.options);
    group.steps.push_back(request_step(kWarmUpLabel, warm_up));
    group.steps.back().counts = false;
  }
  for (int64_t run = 1; run <= runs; ++run) {
    const Step step = request_step(runs == 1 ? "run" : fmt::format("run {} of {}", run, runs), request);
    group.steps.push_back(request.division == defaults.division ? step : outside_the_tree(step));
  }
  return group;
}

StepGroup clean_group(const Request& request, const std::vector<std::string>& suite_folders) {
  const auto clean = [request, suite_folders](Launcher& launcher) {
    Result result = launcher.clean(request);
    for (const std::string& folder :
         request.store_kind().has_file_system ? suite_folders : std::vector<std::string>()) {
      // Each goes only if that leaves it empty.
      rmdir(join_path(folder, request.workload).c_str());
      rmdir(folder.c_str());
    }
    return result;
  };
  return {.name = "clean", .steps = {{.title = "clean", .run = clean}}, .undoes_earlier = true};
}

/// It refuses when it is planned and not when it is read, so that --only can leave it out.
Entry entry_without_objects(const Value& entry, const Workload& workload) {
  const auto refuse = [name = workload.name](Launcher&) -> Evidence {
    throw Refusal(
        fmt::format("{} cannot use an object store.", name),
        fmt::format("Name the other workloads with --only, or give this entry `store: {}` and a folder.",
                    default_store().word));
  };
  return {.name = entry["name"].text_or(workload.name),
          .groups = {{.name = "run", .steps = {{.title = "run", .plan = refuse}}}}};
}

}  // namespace

Entry read_workload_entry(const Value& entry, const Defaults& defaults) {
  const Workload& workload = workload_named_by(entry["workload"]);
  const StoreKind& inherited = store_kind_of(defaults.keys);
  if (!store_of(entry) && inherited.has_objects && std::ranges::count(workload.stores, inherited.word) == 0)
    return entry_without_objects(entry, workload);
  std::vector<Action> measuring = workload.actions;
  std::erase_if(measuring, [](Action action) { return action != Action::run && action != Action::search; });
  const Request run = entry_request(entry, defaults, workload,
                                    entry["action"] ? read_action(entry["action"], measuring) : Action::run);
  Entry made = {.name = entry["name"].text_or(workload.name +
                                              (run.model.empty() ? "" : "/" + lower(file_name(run.model))) +
                                              (run.action == Action::run ? "" : "/" + name_of(run.action)))};

  if (workload.sized_first && run.action == Action::run) {
    made.groups.push_back(
        {"datasize", {request_step("datasize", entry_request(entry, defaults, workload, Action::datasize))}});
  }
  const bool generates = std::ranges::find(workload.actions, Action::datagen) != workload.actions.end();
  if (!generates && entry["datagen"])
    entry["datagen"].refuse(fmt::format("means nothing to {}.", workload.name), "Remove it.");
  if (generates && run.store_kind().keeps_data) {
    made.groups.push_back(
        {"datagen", {request_step("datagen", entry_request(entry, defaults, workload, Action::datagen))}});
  }
  made.groups.push_back(runs_group(entry, run, defaults));
  const bool usually_cleans = defaults.keys["clean"].boolean_or(false) && !workload.prepares_drives;
  if (entry["clean"].boolean_or(usually_cleans) && run.store_kind().keeps_data) {
    made.groups.push_back(clean_group(run, defaults.storage_folders));
  }
  return made;
}

}  // namespace stoker::suite
