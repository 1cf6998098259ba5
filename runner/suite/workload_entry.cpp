#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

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

/// The workload's flags, without those that the suite itself decides.
std::vector<OptionSpec> entry_flags(const Workload& workload) {
  std::vector<OptionSpec> table = workload.options;
  for (const OptionSpec& spec : common_options()) {
    const auto taken = {"--model", "--results-dir", "--systemname", "--loops", "--dry-run"};
    if (std::ranges::find(taken, spec.name) == taken.end()) table.push_back(spec);
  }
  return table;
}

/// The entry's request for one action, whose own block of flags goes over the entry's.
Request entry_request(const Value& entry, const Defaults& defaults, const Workload& workload,
                      const std::string& action) {
  const Value store = entry["store"] ? entry["store"] : defaults.keys["store"];
  Request request = {.division = defaults.division,
                     .workload = workload.name,
                     .model = entry["model"].text_or(""),
                     .action = action,
                     .store = store ? store.one_of(workload.stores) : "file",
                     .options = defaults.options};
  if (request.model.ends_with(".yaml"))
    request.model = resolve_paths(entry["model"], defaults.base_folder).front();

  const std::vector<OptionSpec> table = entry_flags(workload);
  const std::string prefix_flag = request.store == "object" ? workload.folder_flag : "";
  read_flags(request.options, entry, table,
             {"workload", "model", "name", "store", "runs", "warm_up", "clean", "datagen", "run"},
             defaults.base_folder, prefix_flag);
  // Sizing must be asked about the very run that will follow.
  if (const Value own = entry[action == "datagen" ? "datagen" : "run"]) {
    read_flags(request.options, own, table, {}, defaults.base_folder, prefix_flag);
  }
  if (request.options[workload.folder_flag] || request.store == "null") return request;

  std::vector<std::string> folders = defaults.storage_folders;
  if (folders.empty()) {
    entry.refuse("has no folder for its data.",
                 fmt::format("Give the suite --storage-dir or `storage_dir`, or this entry `{}`.",
                             replace_all(workload.folder_flag.substr(2), "-", "_")));
  }
  for (std::string& folder : folders) folder = join_path(folder, workload.name);
  request.options.set(workload.folder_flag, join(folders, ","));
  return request;
}

Block runs_block(const Value& entry, const Request& request) {
  constexpr int64_t kMostRuns = 1000;
  const Protocol protocol = protocol_of(request.workload);
  const int64_t runs = entry["runs"].integer_or(protocol.runs, 1, kMostRuns);
  Block block = {.name = "run", .consecutive = protocol.consecutive};
  if (entry["warm_up"].boolean_or(protocol.warm_up)) {
    Request warm_up = request;
    warm_up.options.set("--label", kWarmUpLabel);
    block.steps.push_back(request_step(kWarmUpLabel, warm_up));
    block.steps.back().counts = false;
  }
  for (int64_t run = 1; run <= runs; ++run) {
    block.steps.push_back(request_step(runs == 1 ? "run" : fmt::format("run {} of {}", run, runs), request));
  }
  return block;
}

Block clean_block(const Request& request, const std::vector<std::string>& suite_folders) {
  const auto clean = [request, suite_folders](Launcher& launcher) {
    Result result = launcher.clean(request);
    for (const std::string& folder : request.store == "file" ? suite_folders : std::vector<std::string>()) {
      // Each goes only if that leaves it empty.
      rmdir(join_path(folder, request.workload).c_str());
      rmdir(folder.c_str());
    }
    return result;
  };
  return {.name = "clean", .steps = {{.title = "clean", .run = clean}}, .undoes_earlier = true};
}

}  // namespace

Entry read_workload_entry(const Value& entry, const Defaults& defaults) {
  const Workload& workload = workload_named_by(entry["workload"]);
  const Request run = entry_request(entry, defaults, workload, "run");
  Entry made = {.name = entry["name"].text_or(workload.name +
                                              (run.model.empty() ? "" : "/" + lower(file_name(run.model))))};

  // The tree has a place for training's sizing alone, and the rules ask for no other.
  if (workload.name == "training") {
    made.blocks.push_back(
        {"datasize", {request_step("datasize", entry_request(entry, defaults, workload, "datasize"))}});
  }
  const bool generates = std::ranges::find(workload.actions, "datagen") != workload.actions.end();
  if (!generates && entry["datagen"])
    entry["datagen"].refuse(fmt::format("means nothing to {}.", workload.name), "Remove it.");
  if (generates && run.store != "null") {
    made.blocks.push_back(
        {"datagen", {request_step("datagen", entry_request(entry, defaults, workload, "datagen"))}});
  }
  made.blocks.push_back(runs_block(entry, run));
  if (entry["clean"].boolean_or(defaults.keys["clean"].boolean_or(false)) && run.store != "null") {
    made.blocks.push_back(clean_block(run, defaults.storage_folders));
  }
  return made;
}

}  // namespace stoker::suite
