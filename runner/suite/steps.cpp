#include <unistd.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "runner/hosts.h"
#include "runner/suite/entry_kinds.h"
#include "workloads/common/suite_support.h"
#include "workloads/registry.h"

namespace stoker::suite {
namespace {

std::vector<std::string> named_folders(const Request& request) {
  return split(request.options[find_workload(request.workload).folder_flag].text_or(""), ",");
}

}  // namespace

Step request_step(std::string title, const Request& request) {
  return {.title = std::move(title),
          .arguments = request.arguments(),
          .plan = [request](Launcher& launcher) { return launcher.plan(request); },
          .run = [request](Launcher& launcher) { return launcher.run(request); },
          .request = request};
}

Step outside_the_tree(Step step) {
  step.arguments.clear();
  step.run = [run = step.run](Launcher& launcher) {
    Result result = run(launcher);
    result.run_dir.reset();
    return result;
  };
  return step;
}

Step clean_step(const Request& request, const Defaults& defaults) {
  if (defaults.rehearses && is_served(request)) {
    return {.title = "clean", .run = [request](Launcher&) {
              find_workload(request.workload).suite->end_rehearsal_on_server(request);
              return Result();
            }};
  }
  std::vector<std::string> made_up;
  for (std::string folder : named_folders(request)) {
    const std::string leaf = file_name(folder);
    if (leaf == "stoker-search" || leaf == "stoker-rehearsal") made_up.push_back(folder);
    for (const std::string& storage : defaults.storage_folders) {
      for (; folder.starts_with(storage + "/"); folder = parent_path(folder)) made_up.push_back(folder);
    }
  }
  for (const std::string& folder : defaults.storage_folders)
    made_up.insert(made_up.end(), {join_path(folder, request.workload), folder});
  if (!request.store_kind().has_file_system) made_up.clear();
  const auto clean = [request, made_up](Launcher& launcher) {
    Result result = launcher.clean(request);
    // Each goes only if that leaves it empty.
    for (const std::string& folder : made_up) rmdir(folder.c_str());
    return result;
  };
  return {.title = "clean", .run = clean};
}

Request in_own_subfolder(Request request, const std::string& name) {
  std::vector<std::string> folders = named_folders(request);
  if (folders.empty()) return request;
  for (std::string& folder : folders) folder = join_path(folder, "stoker-" + name);
  request.options.set(find_workload(request.workload).folder_flag, join(folders, ","));
  RunFlags flags(request);
  flags.make_parents.set(*flags.make_parents + 1);
  flags.write_to(request.options);
  return request;
}

Request without_search_flags(Request request) {
  for (const OptionSpec& spec : find_workload(request.workload).options) {
    if (spec.search_only) request.options.erase(spec.name);
  }
  return request;
}

uint64_t slots_of(const Request& request) {
  uint64_t slots = 0;
  for (const HostEntry& host : requested_hosts(request)) slots += std::max(host.slots, 1);
  return std::max<uint64_t>(slots, 1);
}

}  // namespace stoker::suite
