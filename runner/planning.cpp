#include "runner/planning.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/private_text.h"
#include "engine/base/text.h"
#include "engine/base/version.h"
#include "engine/host/file_system.h"
#include "engine/host/machine.h"
#include "engine/host/mount_table.h"
#include "engine/record/mounts.h"
#include "engine/record/tree.h"
#include "engine/run/folder_check.h"
#include "engine/run/run_flags.h"
#include "reporting/metrics/hosts.h"
#include "reporting/rules/rule.h"
#include "runner/backends.h"
#include "runner/briefing.h"
#include "runner/credentials.h"
#include "runner/hosts.h"
#include "runner/numa_choice.h"
#include "runner/placement.h"
#include "runner/saving.h"
#include "workloads/registry.h"

namespace stoker {
namespace {

Site survey_site(const Request& request, const Environment& environment, Cluster& cluster) {
  Site site{.hosts = survey_hosts(request, environment, cluster), .rank = cluster.rank()};
  // A model holds no data to look at.
  const std::string_view store =
      (environment.model ? store_with(&StoreKind::keeps_data, false) : request.store_kind()).word;
  site.peek = [store](const std::string& path) { return peek(store, path); };
  site.examine = [store](const std::string& folder, const Examination& look) {
    examine(store, folder, look);
  };
  return site;
}

/// False on the virtual clock, and for a host that a plan only assumes.
bool sees_own_folders(const Request& request, const Environment& environment, const Site& site,
                      Cluster& cluster) {
  if (environment.model || environment.host) return false;
  const std::vector<HostEntry> named = requested_hosts(request);
  return named.empty() || cluster.size() > 1 || own_briefing() || is_this_host(named.at(site.rank).name);
}

/// A job may place a folder several times, and one within it. The innermost is where its data lies.
std::vector<Mount> mounts_of(const std::vector<std::string>& folders,
                             const std::vector<std::string>& planned) {
  std::vector<Mount> mounts;
  for (const std::string& folder : folders) {
    const bool is_outer =
        std::ranges::count(planned, folder) == 0 &&
        std::ranges::any_of(planned, [&](const std::string& own) { return is_within(own, folder); });
    if (!is_outer && std::ranges::count(mounts, folder, &Mount::folder) == 0)
      mounts.push_back(mount_of(folder));
  }
  return mounts;
}

RunSettings read_run_settings(const Request& request, const Environment& environment) {
  const RunFlags flags(request);
  return {.cache_control = *flags.cache_control,
          .follows_rules = !request.is_whatif(),
          .on_files = request.store_kind().has_file_system && !environment.model,
          .io_timeout = from_seconds(*flags.io_timeout),
          .time_limit = environment.time_limit,
          .gate = environment.gate,
          .outlasts_errors = environment.outlasts_errors,
          .record = environment.record};
}

RunIdentity identify(const Request& request, const Environment& environment, const Plan& plan) {
  const Options& options = request.options;
  const RunFlags flags(request);
  RunIdentity run{
      .division = request.division,
      .organization = organization_of(results_dir_of(options)).value_or(kDefaultOrganization),
      .system = flags.system.value_or(plan.hosts.at(0).name),
      .workload = request.workload,
      .model = plan.model,
      .action = request.action,
      .store = environment.model ? std::string(store_with(&StoreKind::is_simulated).word) : request.store,
      .label = flags.label.value_or(""),
      .started = environment.started.value_or(unix_time()),
      .version = version(),
      .commit = commit(),
      .command = hide_commands(request.arguments())};
  if (trim(run.system).empty()) flags.system.refuse("is empty.", "Name the system under test.");
  run.declared_memory_gib = flags.host_memory_gib.optional();
  run.method = kMethod;
  run.sweep = flags.sweep.value_or("");
  run.cache_allowed = *flags.cache_control == "none";
  if (run.store_kind().has_file_system && request.action == Action::run) {
    const uint64_t results_device = file_system_of(results_dir_of(options)).device;
    const std::vector<std::string>& folders = plan.folders.at(0);
    run.shares_results_file_system = std::any_of(
        folders.begin(), folders.end(),
        [&](const std::string& folder) { return file_system_of(folder).device == results_device; });
    if (const auto briefing = own_briefing())
      run.shares_results_file_system = briefing->shares_results_file_system;
  }
  return run;
}

void check_words(const Request& request, const Workload& workload) {
  read_action(Value::scalar(fmt::format("the action of {}", workload.name), name_of(request.action)),
              workload.actions);
  Value::scalar(fmt::format("the store of {}", workload.name), request.store).one_of(workload.stores);
}

Plan placed(Plan plan, const Site& site) {
  if (plan.hosts.empty()) plan.hosts = site.hosts;
  if (plan.hosts.size() > 1) plan.facts.push_back(placement_fact(plan));
  return plan;
}

void check_may_run(const Request& request, const Environment& environment, const Evidence& evidence) {
  RunIdentity judged = evidence.run;
  // The gate is skipped, but the evidence keeps the truth for the validator.
  if (*RunFlags(request).skip_separation_gate) judged.shares_results_file_system.reset();
  enforce_rules(judged, evidence.plan);
  if (keeps_results(request, environment)) check_results_dir(results_dir_of(request.options));
}

/// Ranks on one host divide its cores.
uint64_t own_cores(const Site& site) {
  const Host& own = site.hosts[site.rank];
  return std::max<int64_t>(1, own.cores / std::ranges::count(site.hosts, own.name, &Host::name));
}

}  // namespace

PlannedJob plan_job(const Request& request, const Environment& environment, Cluster& cluster) {
  const Workload& workload = find_workload(request.workload);
  check_words(request, workload);
  refuse_credentials(request.options);
  const RunFlags flags(request);
  PlannedJob planned{.settings = read_run_settings(request, environment), .driver = *flags.driver};
  Site site = survey_site(request, environment, cluster);
  const int64_t parents = parents_to_make(request.options);
  std::vector<std::string> admitted;
  if (sees_own_folders(request, environment, site, cluster)) {
    site.admit = [&](const std::string& named, const std::string& folder) {
      require_lasting_mount(site.hosts[site.rank].name, mount_of(folder));
      require_mounted(named, parents);
      // Stoker makes all that lies below, but that may be a mount point or a link too.
      if (folder != named) require_mounted(folder, folder.size());
      admitted.push_back(folder);
    };
  }
  Plan& plan = planned.evidence.plan;
  plan.mounts = plan_together(cluster, site, environment, [&] {
    if (site.rank == 0) planned.power_sources = power::parse_sources(flags.power.typed());
    planned.job = workload.plan(request, site);
    plan = placed(planned.job->plan(), site);
    plan.mounts.resize(site.hosts.size());
    if (!admitted.empty()) plan.mounts[site.rank] = mounts_of(admitted, plan.folders.at(site.rank));
    planned.evidence.run = identify(request, environment, plan);
    planned.numa_node = choose_numa_node(request, planned.evidence, site.rank);
    if (site.rank == 0) check_may_run(request, environment, planned.evidence);
    return plan;
  });
  name_storage(plan);
  planned.settings.mounts = plan.mounts[site.rank];
  planned.settings.lanes =
      static_cast<int>(std::clamp<uint64_t>(planned.job->useful_lanes(), 1, own_cores(site)));
  return planned;
}

Evidence plan_run(const Request& request, const Environment& environment) {
  const std::unique_ptr<Cluster> local = make_local_cluster();
  Environment unsaved = environment;
  unsaved.save = false;
  return plan_job(request, unsaved, environment.cluster != nullptr ? *environment.cluster : *local).evidence;
}

}  // namespace stoker
