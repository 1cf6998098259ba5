#include "runner/ranks.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <cstring>
#include <thread>
#include <utility>

#include "engine/base/log.h"
#include "engine/cluster/world.h"
#include "engine/host/numa.h"
#include "runner/backends.h"
#include "runner/hardware_watch.h"
#include "runner/hosts.h"
#include "runner/planning.h"

namespace stoker {
namespace {

Cluster* joined_ranks = nullptr;

/// The cores of this thread, and those that it could have. Each launcher has its own way to say that it bound
/// a rank, if any, so the kernel is asked.
std::pair<int, int> bound_and_allowed_cores() {
  cpu_set_t own;
  cpu_set_t all;
  std::memset(&all, 0xff, sizeof all);
  if (sched_getaffinity(0, sizeof own, &own) != 0 || sched_setaffinity(0, sizeof all, &all) != 0) return {};
  sched_getaffinity(0, sizeof all, &all);
  sched_setaffinity(0, sizeof own, &own);
  return {CPU_COUNT(&own), CPU_COUNT(&all)};
}

std::unique_ptr<Backend> backend_for(const PlannedJob& planned, const Environment& environment, int rank) {
  if (environment.model) return make_modelled_backend(*environment.model);
  const Plan& plan = planned.evidence.plan;
  const int loops = planned.settings.lanes;
  // A job may write to folders beside those of its plan.
  std::vector<std::string> folders = plan.folders.at(rank);
  for (const Mount& mount : planned.settings.mounts) {
    if (std::ranges::count(folders, mount.folder) == 0) folders.push_back(mount.folder);
  }
  return make_backend(planned.evidence.run.store, {.folders = folders,
                                                   .driver = planned.driver,
                                                   .in_flight = plan.needs.in_flight,
                                                   .memory_bytes = plan.needs.memory_bytes / loops,
                                                   .loops = loops,
                                                   .io_timeout = planned.settings.io_timeout});
}

RankEvidence run_this_rank(PlannedJob& planned, const Environment& environment, Cluster& cluster) {
  HardwareWatch watch(planned.evidence, cluster.rank(), planned.power_sources);
  std::optional<numa::Binding> binding;
  if (planned.numa_node) binding.emplace(*planned.numa_node);
  const bool is_bound = binding && binding->cores() > 0;
  if (is_bound) planned.settings.lanes = std::min(planned.settings.lanes, binding->cores());
  RankEvidence rank =
      run_job(planned.job, backend_for(planned, environment, cluster.rank()), cluster, planned.settings);
  watch.finish(rank, planned.evidence.power);
  if (is_bound) rank.inventory["bound_to_numa_node"] = *planned.numa_node;
  return rank;
}

/// This rank's evidence, or its refusal. It must reach conclude() whatever happens, or the others would wait.
Json run_own_part(PlannedJob& planned, const Environment& environment, Cluster& cluster) {
  try {
    return run_this_rank(planned, environment, cluster);
  } catch (const Refusal& refusal) {
    cluster.give_up();
    return {{"cause", refusal.what()}, {"fix", refusal.fix()}};
  } catch (const std::exception&) {
    cluster.give_up();
    return RankEvidence{.rank = cluster.rank(),
                        .host = planned.evidence.plan.hosts.at(cluster.rank()),
                        .error = describe(std::current_exception())};
  }
}

void gather_ranks(const Json& own, Cluster& cluster, Evidence& evidence) {
  std::vector<size_t> lost;
  for (const std::string& text : cluster.conclude(dump_json(own, -1))) {
    const size_t rank = evidence.ranks.size();
    const Json report = text.empty() ? Json::object() : Json::parse(text);
    if (text.empty()) lost.push_back(rank);
    if (report.contains("cause")) {
      const std::string cause = lookup_text(report, "cause");
      const std::string who = name_of_rank(evidence.plan.hosts, rank);
      const bool names_a_rank = cause.find(" (rank ") != std::string::npos;
      throw Refusal(names_a_rank ? cause : who + ": " + cause, lookup_text(report, "fix"));
    }
    evidence.ranks.push_back(report.get<RankEvidence>());
  }
  for (const size_t rank : lost) record_lost_rank(evidence, rank, "stopped answering");
}

}  // namespace

Evidence run_on_cluster(const Request& request, const Environment& environment, Cluster& cluster,
                        const StartListener& on_start, const SecondListener& on_second) {
  PlannedJob planned = plan_job(request, environment, cluster);
  Evidence& evidence = planned.evidence;
  if (!touches_hosts(request)) return std::move(evidence);
  if (std::ssize(evidence.plan.hosts) != cluster.size()) {
    throw Refusal("--hosts names more hosts than there are ranks.", "Leave it out here.");
  }
  if (cluster.rank() == 0) planned.settings.on_start = [&] { on_start(evidence); };
  planned.settings.on_second = on_second;
  if (cluster.size() == 1) {
    evidence.ranks = {run_this_rank(planned, environment, cluster)};
  } else {
    gather_ranks(run_own_part(planned, environment, cluster), cluster, evidence);
    for (const std::string& second : cluster.take_news()) on_second(second);
  }
  return std::move(evidence);
}

void record_lost_rank(Evidence& evidence, size_t rank, const std::string& how) {
  const std::vector<Host>& hosts = evidence.plan.hosts;
  evidence.ranks.resize(hosts.size());
  for (size_t index = 0; index < hosts.size(); ++index) {
    RankEvidence& one = evidence.ranks[index];
    one.rank = static_cast<int>(index);
    one.host = hosts[index];
    if (std::exchange(one.signal, 0) != 0 || !one.error) one.error = "";
  }
  evidence.ranks.at(rank).error = fmt::format(
      "this rank {}, so the job was ended.\nLook for a crash, a lack of memory (dmesg) or a cut network "
      "there.",
      how);
}

void join_launched_ranks() {
  const std::optional<LaunchedAs> launched = launched_as();
  if (!launched || launched->size == 1) return;
  joined_ranks = &mpi_world();
  if (is_follower()) {
    log::set_level(log::Level::quiet);
  } else if (const auto [own, all] = bound_and_allowed_cores(); own < all) {
    log::warn(
        fmt::format("mpirun or srun confined each rank to {} of its host's {} cores. Give mpirun --bind-to "
                    "none, or srun --cpu-bind=none.",
                    own, all));
  }
}

Cluster* launched_ranks() {
  if (joined_ranks == nullptr && launched_as().value_or(LaunchedAs{}).size > 1) {
    throw Refusal("every rank would run this whole command on its own.",
                  "Start it once, without mpirun or srun, and name the hosts with --hosts or `hosts:`.");
  }
  return joined_ranks;
}

bool is_follower() { return joined_ranks != nullptr && joined_ranks->rank() != 0; }

Execution with_one_outcome(Cluster& cluster, const std::function<Execution()>& work) {
  Execution execution;
  Json outcome;
  try {
    execution = work();
    if (cluster.rank() == 0) outcome = execution.result;
  } catch (const Refusal& refusal) {
    outcome = {{"cause", refusal.what()}, {"fix", refusal.fix()}};
  }
  try {
    Loop loop(make_clock_poller());
    const std::string own = cluster.rank() == 0 ? dump_json(outcome, -1) : "";
    outcome = Json::parse(loop.run(cluster.all_gather(loop, own)).at(0));
  } catch (const Stopped&) {
    // A rank is lost, and rank 0 says so. Were another to exit first, mpirun would kill it before it saved.
    if (cluster.rank() != 0) {
      std::this_thread::sleep_for(std::chrono::seconds(2));
      throw;
    }
  }
  if (outcome.contains("cause")) throw Refusal(lookup_text(outcome, "cause"), lookup_text(outcome, "fix"));
  if (cluster.rank() != 0) execution.result = outcome.get<Result>();
  return execution;
}

}  // namespace stoker
