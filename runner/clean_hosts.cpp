#include "runner/clean_hosts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/cluster/world.h"
#include "engine/record/common_findings.h"
#include "engine/run/folder_list.h"
#include "engine/run/run_flags.h"
#include "runner/briefing.h"
#include "runner/launcher.h"
#include "workloads/registry.h"

namespace stoker {

STOKER_JSON_FIELDS(Removed, files, bytes, kept)
STOKER_JSON_FIELDS(CleanedFolder, folder, workload, removed, problem)

namespace {

std::vector<CleanedFolder> clean_existing(const std::vector<std::string>& folders,
                                          const CleanOptions& options) {
  std::vector<CleanedFolder> all;
  for (const std::string& folder : folders) {
    if (store_of_folder(folder).has_file_system && !is_folder(folder)) continue;
    for (CleanedFolder& cleaned : clean_folder(folder, options)) all.push_back(std::move(cleaned));
  }
  return all;
}

/// The ranks never meet, so they need no MPI: each reports to the launcher when it is done.
std::vector<CleanedFolder> launch_cleaners(const Options& options, const std::vector<HostEntry>& hosts,
                                           const Briefing& briefing) {
  LaunchSpec spec = launch_spec_of(options, hosts);
  spec.arguments = {"clean", "/dev/null"};  // The folders are in the briefing.
  if (const RunFlags flags(options); *flags.dry_run) spec.arguments.push_back(flags.dry_run.name());
  spec.briefing = dump_json(briefing, -1);
  std::map<size_t, std::vector<CleanedFolder>> answers;
  const LaunchOutcome outcome = launch_ranks(spec, [&](const Json& report) {
    lookup(report, "cleaned").get_to(answers[lookup(report, "rank").get<size_t>()]);
    return answers.size() == hosts.size();
  });
  throw_if_interrupted();

  std::vector<CleanedFolder> all;
  for (size_t rank = 0; rank < hosts.size(); ++rank) {
    if (!answers.contains(rank)) {
      answers[rank] = {{.folder = join(briefing.folders[rank], ","),
                        .problem = fmt::format("it gave no answer, so its data may remain.\n{}",
                                               trim(outcome.diagnostics.substr(0, 500)))}};
    }
    for (CleanedFolder& cleaned : answers[rank]) {
      cleaned.folder = fmt::format("{}:{}", hosts[rank].name, cleaned.folder);
      if (cleaned.problem) cleaned.problem = fmt::format("{}: {}", hosts[rank].name, *cleaned.problem);
      all.push_back(std::move(cleaned));
    }
  }
  return all;
}

}  // namespace

std::vector<CleanedFolder> clean_on_hosts(const Options& options,
                                          const std::vector<std::vector<std::string>>& folders,
                                          const std::string& workload) {
  const RunFlags flags(options);
  const std::vector<HostEntry> named = parse_host_list(flags.hosts.typed());
  std::vector<std::string> own;
  std::vector<HostEntry> others;
  Briefing briefing{.build = own_build(), .cleaned_workload = workload};
  for (size_t rank = 0; rank < folders.size(); ++rank) {
    if (folders[rank].empty()) continue;
    if (std::ranges::find(folders, folders[rank]) != folders.begin() + static_cast<long>(rank)) continue;
    if (named.empty() || is_this_host(named.at(rank).name) ||
        !store_of_folder(folders[rank].at(0)).has_file_system) {
      own.insert(own.end(), folders[rank].begin(), folders[rank].end());
    } else {
      others.push_back(named[rank]);
      briefing.folders.push_back(folders[rank]);
    }
  }
  std::vector<CleanedFolder> all;
  if (!others.empty()) all = launch_cleaners(options, others, briefing);
  for (CleanedFolder& cleaned : clean_existing(own, {.dry_run = *flags.dry_run, .workload = workload}))
    all.push_back(std::move(cleaned));
  return all;
}

Result clean_planned_folders(const Request& request, const Plan& plan) {
  // A server's folder is the user's, and whatever Stoker keeps below it is of other runs.
  if (is_served(request)) return {};
  Result result;
  Removed removed;
  for (const CleanedFolder& cleaned : clean_on_hosts(request.options, plan.folders, request.workload)) {
    removed += cleaned.removed;
    if (!cleaned.problem) continue;
    result.verdict = Verdict::error;
    result.findings.push_back({kNotCleaned, *cleaned.problem});
  }
  if (removed.files > 0) {
    log::info(fmt::format("Removed {} ({})", plural(removed.files, "file"),
                          format_bytes(static_cast<double>(removed.bytes))));
  }
  return result;
}

void serve_cleaning(bool dry_run) {
  const Briefing briefing = own_briefing().value_or(Briefing{});
  const int rank = launched_as().value_or(LaunchedAs{}).rank;
  std::vector<CleanedFolder> cleaned;
  try {
    require_same_build("it", own_build(), briefing.build);
    cleaned = clean_existing(briefing.folders.at(rank),
                             {.dry_run = dry_run, .workload = briefing.cleaned_workload});
  } catch (const Error&) {
    // To exit with an error would make mpirun end the other hosts' cleaning too.
    cleaned.push_back({.problem = describe(std::current_exception())});
  }
  report_to_launcher({{"rank", rank}, {"cleaned", cleaned}});
}

}  // namespace stoker
