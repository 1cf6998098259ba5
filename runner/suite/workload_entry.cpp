#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/private_text.h"
#include "engine/base/text.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/run_set.h"
#include "runner/suite/entry_kinds.h"
#include "runner/sweep.h"
#include "workloads/common/suite_support.h"
#include "workloads/registry.h"

namespace stoker::suite {
namespace {

/// A key without a value takes its flag away.
void shrink(EntryReader& reader, const Value& rehearsal) {
  reader.overlay(rehearsal, {"runs"});
  for (const Value& key : rehearsal.entries()) {
    if (!key) reader.erase("--" + replace_all(lower(key.key()), "_", "-"));
  }
}

/// A rehearsal is a what-if run that keeps away from the real runs' data.
Request as_rehearsal(Request request, const Defaults& defaults) {
  const Workload& workload = find_workload(request.workload);
  const std::string named = request.options[workload.folder_flag].text_or("");
  if (is_served(request)) {
    workload.suite->rehearse_on_server(request);
  } else if (defaults.storage_folders.empty() || !named.starts_with(defaults.storage_folders[0] + "/")) {
    request = in_own_subfolder(std::move(request), "rehearsal");
  }
  request.division = Division::whatif;
  return request;
}

/// The entry's request for one action, whose own block of flags goes over the entry's.
Request entry_request(const Value& entry, const Defaults& defaults, const Workload& workload, Action action) {
  const RunFlags flags;
  EntryReader reader(entry, defaults, workload, action,
                     {&flags.model, &flags.results_dir, &flags.system, &flags.loops, &flags.dry_run},
                     {"workload", "model", "name", "store", "runs", "warm_up", "clean", "datagen", "run",
                      "action", "rehearsal", "on_objects"});
  // Sizing must be asked about the very run that will follow.
  if (const Value own = entry[action == Action::datagen ? "datagen" : "run"]) reader.overlay(own);
  if (const Value own = entry["on_objects"]) {
    EntryReader only_checked = reader;
    (store_kind_of(store_of(entry) ? entry : defaults.keys).has_objects ? reader : only_checked).overlay(own);
  }
  if (const Value small = entry["rehearsal"]) {
    EntryReader only_checked = reader;
    shrink(defaults.rehearses ? reader : only_checked, small);
  }
  std::vector<Request> points = sweep_points(reader.finish(workload.name));
  if (points.size() > 1) entry.refuse("has a `sweep` inside one of its blocks.", "Put it beside `workload`.");
  Request request = std::move(points.front());
  if (action != Action::run && action != Action::search) request.options.erase(flags.sweep.name());
  const std::string profile_flag(kClientProfileField.flag);
  if (const Value profiles = defaults.keys[key_of_flag(profile_flag)];
      profiles && !request.options[profile_flag] &&
      std::ranges::count(workload.options, profile_flag, &OptionSpec::name) > 0)
    request.options.set(profile_flag, join(resolve_paths(profiles, defaults.base_folder), ","));
  request.division = workload.prepares_drives ? Division::whatif : defaults.division;
  return defaults.rehearses && entry["rehearsal"] ? as_rehearsal(std::move(request), defaults) : request;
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
    group.steps.push_back(request.division == defaults.tree_division() ? step : outside_the_tree(step));
  }
  return group;
}

StepGroup clean_group(const Request& request, const Defaults& defaults) {
  return {.name = "clean", .steps = {clean_step(request, defaults)}, .undoes_earlier = true};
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

bool has_datagen(const Request& run) {
  return std::ranges::count(find_workload(run.workload).actions, Action::datagen) > 0;
}

/// Sizing, generation, the runs and the removal. `count` stands for `auto`.
std::vector<StepGroup> protocol_groups(const Value& entry, const Defaults& defaults, const Request& declared,
                                       std::optional<uint64_t> count) {
  const Workload& workload = find_workload(declared.workload);
  const auto request_for = [&](Action action) {
    const Request request = entry_request(entry, defaults, workload, action);
    return count ? with_count(request, *count) : request;
  };
  const Request run = request_for(declared.action);
  std::vector<StepGroup> groups;
  if (count)
    groups.push_back(
        search_group(entry_request(entry, defaults, workload, Action::datagen), declared, defaults));
  if (workload.sized_first && run.action == Action::run)
    groups.push_back({"datasize", {request_step("datasize", request_for(Action::datasize))}});
  if (has_datagen(run) && run.store_kind().keeps_data)
    groups.push_back({"datagen", {request_step("datagen", request_for(Action::datagen))}});
  groups.push_back(runs_group(entry, run, defaults));
  const bool usually_cleans = defaults.keys["clean"].boolean_or(false) && !workload.prepares_drives;
  // `stoker clean` cannot reach what a rehearsal leaves on a server.
  const bool cleans = entry["clean"].boolean_or(usually_cleans) || (defaults.rehearses && is_served(run));
  if (cleans && run.store_kind().keeps_data) groups.push_back(clean_group(run, defaults));
  return groups;
}

}  // namespace

const Workload& workload_named_by(const Value& name) {
  std::vector<std::string> names;
  for (const Workload& workload : all_workloads()) names.push_back(workload.name);
  return find_workload(name.one_of(names));
}

Entry rehearsal_of(const Request& run, const Defaults& defaults) {
  const Workload& workload = find_workload(run.workload);
  if (workload.suite == nullptr) {
    throw Refusal(fmt::format("{} has no small size of its own to rehearse at.", workload.name),
                  "Give its entry a `rehearsal:` with the flags that make it small.");
  }
  Request small = without_search_flags(run);
  small.action = Action::run;
  if (has_auto_count(small)) small = with_count(small, 1);
  small = as_rehearsal(small, defaults);
  workload.suite->shrink(small, slots_of(small));

  std::vector<StepGroup> groups;
  const bool keeps_data = small.store_kind().keeps_data;
  if (has_datagen(small) && keeps_data) {
    Request datagen = small;
    datagen.action = Action::datagen;
    groups.push_back({"datagen", {request_step("datagen", datagen)}});
  }
  groups.push_back({"run", {request_step("run", small)}});
  // So small a run says nothing of the storage. It only has to work.
  groups.back().steps[0].counts = false;
  if (keeps_data) groups.push_back(clean_group(small, defaults));

  Entry rehearsal = {.groups = std::move(groups)};
  const std::vector<std::string> tried = commands_in(small.arguments());
  for (const std::string& command : commands_in(run.arguments())) {
    if (std::ranges::count(tried, command) == 0) rehearsal.untried.push_back({command, "."});
  }
  return rehearsal;
}

Entry read_workload_entry(const Value& entry, const Defaults& defaults) {
  const Workload& workload = workload_named_by(entry["workload"]);
  const StoreKind& inherited = store_kind_of(defaults.keys);
  if (!store_of(entry) && inherited.has_objects && std::ranges::count(workload.stores, inherited.word) == 0) {
    // Which store a server has is its own affair.
    Value on_files = entry;
    on_files.set("store", Value::scalar("store", std::string(default_store().word)));
    const bool has_server = workload.uses_server != nullptr &&
                            is_served(entry_request(on_files, defaults, workload, Action::run));
    return has_server ? read_workload_entry(on_files, defaults) : entry_without_objects(entry, workload);
  }
  std::vector<Action> measuring = workload.actions;
  std::erase_if(measuring, [](Action action) { return action != Action::run && action != Action::search; });
  const Request run = entry_request(entry, defaults, workload,
                                    entry["action"] ? read_action(entry["action"], measuring) : Action::run);
  Entry made = {.name = entry["name"].text_or(workload.name +
                                              (run.model.empty() ? "" : "/" + lower(file_name(run.model))) +
                                              (run.action == Action::run ? "" : "/" + name_of(run.action)))};
  if (!has_datagen(run) && entry["datagen"])
    entry["datagen"].refuse(fmt::format("means nothing to {}.", workload.name), "Remove it.");

  if (defaults.rehearses && !entry["rehearsal"]) {
    // One request serves for both actions, so it has the flags of both.
    Request both = entry_request(entry, defaults, workload, Action::datagen);
    for (const OptionSpec& spec : joined_flags(workload.options, common_options())) {
      if (const Value flag = run.options[spec.name]) both.options.set(spec.name, flag);
    }
    Entry rehearsal = rehearsal_of(both, defaults);
    rehearsal.name = made.name;
    return rehearsal;
  }
  if (has_auto_count(run)) {
    made.groups_for = [=](uint64_t count) { return protocol_groups(entry, defaults, run, count); };
    made.groups = made.groups_for(slots_of(run));
  } else {
    made.groups = protocol_groups(entry, defaults, run, std::nullopt);
  }
  return made;
}

}  // namespace stoker::suite
