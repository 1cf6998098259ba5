#include "runner/execute.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/log.h"
#include "engine/base/text.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/describe.h"
#include "runner/backends.h"
#include "runner/hardware_watch.h"
#include "runner/planning.h"
#include "runner/saving.h"

namespace stoker {
namespace {

std::unique_ptr<Backend> backend_for(const PlannedJob& planned, const Environment& environment, int rank) {
  if (environment.model) return make_modelled_backend(*environment.model);
  const Plan& plan = planned.evidence.plan;
  const int loops = planned.settings.lanes;
  return make_backend(planned.evidence.run.store, {.folders = plan.folders.at(rank),
                                                   .driver = planned.driver,
                                                   .in_flight = plan.needs.in_flight,
                                                   .memory_bytes = plan.needs.memory_bytes / loops,
                                                   .loops = loops});
}

void announce(const Evidence& evidence) {
  log::info(title_of(evidence.run));
  for (const std::string& line : split(describe_plan(evidence.plan.facts, evidence.plan.needs), "\n"))
    log::info(line);
}

RankEvidence run_this_rank(PlannedJob& planned, const Environment& environment, Cluster& cluster) {
  HardwareWatch watch(planned.evidence, cluster.rank(), planned.power_sources);
  RankEvidence rank =
      run_job(planned.job, backend_for(planned, environment, cluster.rank()), cluster, planned.settings);
  watch.finish(rank, planned.evidence.power);
  return rank;
}

/// Runs this rank's part. Rank 0 gets every rank's evidence; a refusal on any rank is thrown there.
std::vector<RankEvidence> run_on_all_ranks(PlannedJob& planned, const Environment& environment,
                                           Cluster& cluster) {
  if (cluster.size() == 1) return {run_this_rank(planned, environment, cluster)};
  Json report;
  try {
    report = run_this_rank(planned, environment, cluster);
  } catch (const Refusal&) {
    cluster.give_up();
    report = {{"refusal", fmt::format("{}: {}", planned.evidence.plan.hosts[cluster.rank()].name,
                                      describe(std::current_exception()))}};
  }
  std::vector<RankEvidence> ranks;
  for (const std::string& text : cluster.conclude(dump_json(report, -1))) {
    const Json json = Json::parse(text);
    if (json.contains("refusal")) throw Refusal(lookup_text(json, "refusal"));
    ranks.push_back(json.get<RankEvidence>());
  }
  return ranks;
}

double virtual_elapsed_s(const std::vector<RankEvidence>& ranks) {
  double elapsed = 0;
  for (const RankEvidence& rank : ranks) {
    if (!rank.phases.empty())
      elapsed = std::max(elapsed, rank.phases.back().start_s + rank.phases.back().duration_s);
  }
  return elapsed;
}

}  // namespace

Execution execute(const Request& request, const Environment& environment) {
  const std::unique_ptr<Cluster> local = make_local_cluster();
  Cluster& cluster = environment.cluster != nullptr ? *environment.cluster : *local;
  const TimePoint started = std::chrono::steady_clock::now();
  PlannedJob planned = plan_job(request, environment, cluster);
  Evidence& evidence = planned.evidence;

  const bool dry = request.options.has("--dry-run") || request.action == "configview";
  const bool runs = !dry && request.action != "datasize";
  // Sizing is only a question, unless it is asked of a results tree.
  const bool saves =
      environment.save && cluster.rank() == 0 && (runs || (!dry && request.options["--results-dir"]));
  const std::string results_dir = results_dir_of(request.options);
  if (saves) check_results_dir(results_dir);

  std::optional<std::string> run_dir;
  if (runs) {
    planned.settings.on_start = [&] {
      if (saves) run_dir = make_run_folder(results_dir, evidence.run);
      if (cluster.rank() == 0 && environment.save) announce(evidence);
    };
    try {
      evidence.ranks = run_on_all_ranks(planned, environment, cluster);
    } catch (const Refusal&) {
      if (run_dir) rmdir(run_dir->c_str());
      throw;
    }
  }
  evidence.run.elapsed_s = environment.model ? virtual_elapsed_s(evidence.ranks)
                                             : to_seconds(std::chrono::steady_clock::now() - started);

  Execution execution{.evidence = std::move(evidence)};
  execution.result = assess(execution.evidence);
  if (saves) {
    execution.result.run_dir = run_dir ? *run_dir : make_run_folder(results_dir, execution.evidence.run);
    save_execution(execution);
  }
  return execution;
}

}  // namespace stoker
