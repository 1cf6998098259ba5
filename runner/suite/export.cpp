#include "runner/suite/export.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/host/machine.h"
#include "engine/record/official_tree.h"
#include "engine/record/tree.h"
#include "reporting/rules/rule.h"
#include "runner/hosts.h"
#include "runner/suite/entry_kinds.h"
#include "workloads/common/official_script.h"
#include "workloads/common/suite_support.h"
#include "workloads/registry.h"

namespace stoker::suite {
namespace {

constexpr const char* kOfficialFolder = "mlpstorage";

/// The last of the entry's requests for this action.
std::optional<Request> request_of_action(const Entry& entry, Action action) {
  std::optional<Request> found;
  for (const StepGroup& group : entry.groups) {
    for (const Step& step : group.steps) {
      if (step.request && step.request->action == action) found = step.request;
    }
  }
  return found;
}

/// The official checker wants the reference's own data, which must not be written over Stoker's.
void move_to_official_folder(const Suite& suite, Request& request) {
  const Workload& workload = find_workload(request.workload);
  if (is_served(request)) return;
  const std::string own = "/stoker-" + folder_name(suite.name) + "/";
  std::vector<std::string> folders = split(request.options[workload.folder_flag].text_or(""), ",");
  for (std::string& folder : folders) {
    const size_t at = folder.rfind(own);
    folder = at == std::string::npos ? join_path(folder, kOfficialFolder)
                                     : fmt::format("{}/{}/{}", folder.substr(0, at), kOfficialFolder,
                                                   folder.substr(at + own.size()));
  }
  request.options.set(workload.folder_flag, join(folders, ","));
}

Request as_official(const Suite& suite, Request request) {
  if (!request.store_kind().is_real)
    throw Refusal(fmt::format("mlpstorage has no {} store.", request.store), "Name real storage.");
  request.division = Division::closed;
  move_to_official_folder(suite, request);
  RunFlags flags(request);
  if (!flags.host_memory_gib.given() &&
      std::ranges::all_of(requested_hosts(request), is_this_host, &HostEntry::name))
    flags.host_memory_gib.set(std::ceil(static_cast<double>(this_host().memory_bytes) / kGiB));
  flags.dry_run.set(true);
  flags.write_to(request.options);
  return request;
}

/// A modelled store keeps the plan from looking at folders and servers, but the rules judge the real one.
Plan official_plan(const Request& request) {
  Evidence planned = plan_request(request, {.model = StoreModel()});
  planned.run.store = request.store;
  enforce_rules(planned.run, planned.plan);
  return planned.plan;
}

void export_entry(const Suite& suite, const Journal& journal, const Entry& declared, OfficialScript& script) {
  if (declared.groups_for && !found_count(declared, journal)) {
    throw Refusal("its count is `auto`, and no search has found it for the entry as it stands.",
                  "Run the suite with --search-only first, or write a number.");
  }
  const Entry entry = with_found_count(declared, journal);
  // A step that has no request may only be there to refuse.
  if (const Step& first = entry.groups[0].steps[0]; !first.run) {
    Launcher unused;
    first.plan(unused);
  }
  const std::optional<Request> request = request_of_action(entry, Action::run);
  const SuiteSupport* support = request ? find_workload(request->workload).suite : nullptr;
  script.line("");
  if (!request || support == nullptr || support->write_official == nullptr)
    return script.warn(fmt::format("{} is left out: mlpstorage has nothing like it.", entry.name));
  if (RunFlags(*request).sweep.given()) {
    throw Refusal("it is a sweep, and a submission has one value.",
                  "Write the value that won in place of `sweep`, or leave the entry out with --only.");
  }

  OfficialRun run = {.request = as_official(suite, *request)};
  run.plan = official_plan(run.request);
  run.datagen_request = as_official(suite, request_of_action(entry, Action::datagen).value_or(*request));
  run.datagen_plan = official_plan(run.datagen_request);
  script.comment(entry.name);
  support->write_official(run, script);
  const bool is_own_folder =
      !run.plan.folders[0].empty() && request->store_kind().has_file_system &&
      run.plan.folders[0][0].find(fmt::format("/{}", kOfficialFolder)) != std::string::npos;
  if (entry.groups.back().undoes_earlier && is_own_folder)
    script.comment("If the next entry needs the room: rm -r " + shell_word(run.plan.folders[0][0]));
}

/// `before` may mount the storage, so without it the campaign could measure another disk.
void write_hooks(const Suite& suite, OfficialScript& script) {
  const Hooks& hooks = suite.hooks;
  if (hooks.before.empty() && hooks.after.empty()) return;
  script.warn(
      "The script holds the text of the suite's `before` and `after`: keep it as private as the suite.");
  script.line(fmt::format(R"sh(hook() (cd {} && STOKER_RESULTS_DIR={} sh -c "$1" < /dev/null))sh",
                          shell_word(hooks.folder), shell_word(suite.results_dir)));
  script.line("mkdir -p " + shell_word(suite.results_dir));
  if (!hooks.after.empty()) {
    script.line(fmt::format("after() {{ hook {}; }}", shell_word(hooks.after)));
    script.line("trap 'after || exit 3' EXIT");
    script.line("trap 'exit 130' HUP INT TERM");
  }
  if (!hooks.before.empty()) script.line("hook " + shell_word(hooks.before));
}

}  // namespace

ExportedSuite export_suite(const Suite& suite, const Selection& selection) {
  std::string results = suite.results_dir;
  if (!official_tree_of(results)) results += "-official";
  const std::string system = folder_name(suite.system);
  OfficialScript script(results, system);
  script.line("#!/bin/sh");
  script.comment(
      fmt::format("The CLOSED campaign of the suite {}, for mlpstorage {}.", suite.name, kMlpstorageRelease));
  script.comment(
      fmt::format("Its data goes in folders named {}, and stays until you remove it.", kOfficialFolder));
  script.line("set -eu");
  if (shell_word(results) != results)
    script.warn(
        fmt::format("mlpstorage may misread the folder {}: use letters, digits, '.', '_' and '-'.", results));
  write_hooks(suite, script);
  script.line("mkdir -p " + shell_word(parent_path(results)));
  script.line(fmt::format("mlpstorage init {} {}", shell_word(suite.organization), shell_word(results)));

  const Journal journal = read_journal(suite);
  for (const Entry* entry : chosen_entries(suite, selection)) {
    try {
      export_entry(suite, journal, *entry, script);
    } catch (const RulesBroken& broken) {
      throw Refusal(
          fmt::format("{}: {}", entry->name, broken.what()),
          "mlpstorage would not take that as CLOSED. Change the entry, or leave it out with --only.");
    } catch (const Refusal& refusal) {
      throw Refusal(fmt::format("{}: {}", entry->name, refusal.what()), refusal.fix());
    }
  }
  if (script.text().find("\nmlpstorage closed ") == std::string::npos) {
    throw Refusal(
        "the suite has no run that mlpstorage could make.",
        "Start from `stoker suite closed --print`. A search is not exported: write `auto` as a run's count.");
  }
  script.line("");
  script.line(fmt::format("mlpstorage reports reportgen --results-dir {} --systemname {}",
                          shell_word(results), shell_word(system)));
  script.comment(
      fmt::format("Complete closed/{}/systems/{}.yaml in that tree, put a PDF beside it, and run "
                  "`mlpstorage validate` on the tree.",
                  suite.organization, system));
  return {script.text(), results, script.findings()};
}

}  // namespace stoker::suite
