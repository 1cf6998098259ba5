#include "runner/search/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "engine/base/private_text.h"
#include "engine/base/signals.h"
#include "engine/record/mounts.h"
#include "engine/run/results_dir.h"
#include "engine/run/run_flags.h"
#include "reporting/metrics/assess.h"
#include "runner/hosts.h"
#include "runner/planning.h"
#include "runner/promise_records.h"
#include "runner/ranks.h"
#include "runner/saving.h"
#include "runner/search/prober.h"
#include "workloads/registry.h"

namespace stoker::search {
namespace {

std::unique_ptr<Strategy> strategy_for(const Request& request, Environment environment) {
  const Workload& workload = find_workload(request.workload);
  if (workload.search == nullptr)
    throw Refusal(fmt::format("{} has no search.", workload.name), "Use the action `run`.");
  Cluster* ranks = ranks_in_step(environment);
  if (ranks != nullptr) environment.cluster = ranks;
  return workload.search(
      request,
      {.plan = [&](const Request& run) { return plan_run(run, environment); },
       .ranks = ranks != nullptr ? ranks->size() : std::max<uint64_t>(requested_hosts(request).size(), 1),
       .modelled = environment.model.has_value()});
}

Evidence identified(Evidence planned, const Request& request) {
  planned.run.division = request.division;
  planned.run.action = request.action;
  planned.run.command = hide_commands(request.arguments());
  name_storage(planned.plan);
  return planned;
}

/// Once a probe has run, whatever goes wrong is saved as the search's error.
void run_probes(Strategy& strategy, ProbeRunner& prober) {
  try {
    strategy.run(prober);
  } catch (const ProbeRunner::Broke&) {  // NOLINT(bugprone-empty-catch): the probe's evidence has the error
  } catch (const std::exception&) {
    if (!prober.has_run()) throw;
    RankEvidence& first = prober.merged().ranks[0];
    first.signal = stop_signal();
    first.error = first.signal != 0 ? fmt::format("interrupted by a signal ({}).", strsignal(first.signal))
                                    : describe(std::current_exception());
  }
}

Evidence evidence_of_search(const Request& request, const Strategy& strategy, ProbeRunner& prober) {
  Evidence evidence = identified(strategy.planned(), request);
  evidence.ranks = std::move(prober.merged().ranks);
  evidence.power = std::move(prober.merged().power);
  evidence.probes = std::move(prober.merged().probes);
  evidence.run.elapsed_s = prober.merged().run.elapsed_s;
  if (!evidence.ranks.empty()) evidence.ranks[0].workload = prober.record;
  return evidence;
}

/// Does `work` on rank 0, and gives every rank its result or its Refusal.
Execution on_first_rank(Cluster* ranks, const std::function<Execution()>& work) {
  if (ranks == nullptr) return work();
  return with_one_outcome(*ranks, [&] { return ranks->rank() == 0 ? work() : Execution(); });
}

}  // namespace

Evidence plan_search(const Request& request, const Environment& environment) {
  return identified(strategy_for(request, environment)->planned(), request);
}

Execution execute_search(const Request& request, const Environment& environment) {
  const std::unique_ptr<Strategy> strategy = strategy_for(request, environment);
  const Evidence planned = identified(strategy->planned(), request);
  if (*RunFlags(request).dry_run) return {planned, assess(planned)};

  Cluster* ranks = ranks_in_step(environment);
  const bool saves = keeps_results(request, environment);
  RunSaver saver(request.options, saves);
  on_first_rank(ranks, [&] {
    saver.begin(planned);
    if (saves && environment.announce) announce_plan(planned);
    return Execution();
  });
  RecordFolder records(results_dir_of(request.options));
  records.move_into(saver.run_dir());
  Environment recorded = environment;
  if (saves) recorded.record = [&] { return records.stem("probe"); };
  ProbeRunner prober(recorded);
  run_probes(*strategy, prober);
  records.keep();
  return on_first_rank(ranks, [&] { return saver.finish(evidence_of_search(request, *strategy, prober)); });
}

}  // namespace stoker::search
