#include "runner/planning.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/version.h"
#include "engine/host/file_system.h"
#include "engine/host/machine.h"
#include "engine/record/tree.h"
#include "reporting/rules/rule.h"
#include "runner/backends.h"
#include "workloads/registry.h"

namespace stoker {
namespace {

Site survey_site(const Request& request, const Environment& environment, Cluster& cluster) {
  Site site{.rank = cluster.rank()};
  Loop loop(environment.model ? make_virtual_poller() : make_clock_poller());
  const std::string own = dump_json(environment.host.value_or(this_host()), -1);
  for (const std::string& host : loop.run(cluster.all_gather(loop, own)))
    site.hosts.push_back(Json::parse(host).get<Host>());
  const std::string store = environment.model ? "null" : request.store;
  site.peek = [store](const std::string& path) { return peek(store, path); };
  return site;
}

RunSettings read_run_settings(const Request& request, const Environment& environment) {
  RunSettings settings{.follows_rules = !request.is_whatif(),
                       .on_files = request.store == "file" && !environment.model};
  if (const Value method = request.options["--cache-control"])
    settings.cache_control = method.one_of({"auto", "drop", "evict", "none"});
  if (const Value timeout = request.options["--io-timeout"]) {
    settings.io_timeout = from_seconds(timeout.seconds());
    if (settings.io_timeout <= Duration::zero())
      timeout.refuse("must be above 0.", "Give the seconds that one operation may take.");
  }
  return settings;
}

RunIdentity identify(const Request& request, const Environment& environment, const Plan& plan) {
  const Options& options = request.options;
  RunIdentity run{.division = request.division,
                  .organization = organization_of(results_dir_of(options)).value_or(kDefaultOrganization),
                  .system = options["--systemname"].text_or(plan.hosts.at(0).name),
                  .workload = request.workload,
                  .model = plan.model,
                  .action = request.action,
                  .store = environment.model ? "modelled" : request.store,
                  .label = options["--label"].text_or(""),
                  .started = environment.started.value_or(unix_time()),
                  .version = version(),
                  .commit = commit(),
                  .command = request.arguments()};
  if (trim(run.system).empty()) options["--systemname"].refuse("is empty.", "Name the system under test.");
  if (const Value memory = options["--client-host-memory-in-gb"])
    run.declared_memory_gib = memory.positive_number();
  if (run.store == "file" && request.action == "run") {
    const uint64_t results_device = file_system_of(results_dir_of(options)).device;
    const std::vector<std::string>& folders = plan.folders.at(0);
    run.shares_results_file_system = std::any_of(
        folders.begin(), folders.end(),
        [&](const std::string& folder) { return file_system_of(folder).device == results_device; });
  }
  return run;
}

void check_words(const Request& request, const Workload& workload) {
  Value::scalar("the division", request.division).one_of({"closed", "open", "whatif"});
  Value::scalar(fmt::format("the action of {}", workload.name), request.action).one_of(workload.actions);
  Value::scalar(fmt::format("the store of {}", workload.name), request.store).one_of(workload.stores);
}

}  // namespace

std::string results_dir_of(const Options& options) {
  const std::string folder = options["--results-dir"].text_or("results");
  if (trim(folder).empty()) options["--results-dir"].refuse("is empty.", "Name a folder for the results.");
  return folder;
}

PlannedJob plan_job(const Request& request, const Environment& environment, Cluster& cluster) {
  const Workload& workload = find_workload(request.workload);
  check_words(request, workload);
  const Value driver = request.options["--driver"];
  PlannedJob planned{.settings = read_run_settings(request, environment),
                     .driver = driver ? driver.one_of({"auto", "io_uring", "threads"}) : "auto",
                     .power_sources = power::parse_sources(request.options["--power"])};
  const Site site = survey_site(request, environment, cluster);
  planned.job = workload.plan(request, site);
  planned.evidence.plan = planned.job->plan();
  Plan& plan = planned.evidence.plan;
  if (plan.hosts.empty()) plan.hosts = site.hosts;
  planned.evidence.run = identify(request, environment, plan);
  planned.settings.lanes =
      static_cast<int>(std::clamp<uint64_t>(planned.job->useful_lanes(), 1, site.hosts[site.rank].cores));

  RunIdentity judged = planned.evidence.run;
  // The gate is skipped, but the evidence keeps the truth for the validator.
  if (request.options.has("--skip-fs-separation-gate")) judged.shares_results_file_system.reset();
  enforce_rules(judged, plan);
  return planned;
}

Evidence plan_request(const Request& request, const Environment& environment) {
  const std::unique_ptr<Cluster> local = make_local_cluster();
  return plan_job(request, environment, environment.cluster != nullptr ? *environment.cluster : *local)
      .evidence;
}

}  // namespace stoker
