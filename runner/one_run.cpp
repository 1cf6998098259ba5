#include "runner/one_run.h"

#include <algorithm>

#include "engine/run/results_dir.h"
#include "engine/run/run_flags.h"
#include "runner/launcher.h"
#include "runner/live_run.h"
#include "runner/planning.h"
#include "runner/probes.h"
#include "runner/promise_records.h"
#include "runner/saving.h"

namespace stoker {
namespace {

double virtual_elapsed_s(const std::vector<RankEvidence>& ranks) {
  double elapsed = 0;
  for (const RankEvidence& rank : ranks) {
    if (!rank.phases.empty())
      elapsed = std::max(elapsed, rank.phases.back().start_s + rank.phases.back().duration_s);
  }
  return elapsed;
}

/// Without a cluster, the ranks are launched.
Execution execute_on(Cluster* cluster, const Request& request, Environment environment) {
  const TimePoint started = std::chrono::steady_clock::now();
  const bool leads = cluster == nullptr || cluster->rank() == 0;
  const bool saves = leads && keeps_results(request, environment);
  // Ranks on other hosts cannot check it as they plan.
  if (saves && cluster == nullptr) check_results_dir(results_dir_of(request.options));
  RunSaver saver(request.options, saves);
  RecordFolder records(results_dir_of(request.options));
  if (keeps_results(request, environment))
    environment.record = [&] { return records.stem(std::string(name_of(request.action))); };
  if (!request.store_kind().keeps_data || environment.model) environment.record = nullptr;
  LiveRun live(environment.live);
  const SecondListener on_second = environment.live != nullptr ? live.listener() : nullptr;
  std::optional<ProbeRecorder> probes;
  const StartListener on_start = [&](const Evidence& planned) {
    saver.begin(planned);
    records.move_into(saver.run_dir());
    if (environment.save && environment.announce) announce_plan(planned);
    live.begin(planned);
    if (!environment.model) probes.emplace(RunFlags(request).probe.typed(), environment.live);
  };
  Evidence evidence = cluster != nullptr ? run_on_cluster(request, environment, *cluster, on_start, on_second)
                                         : run_through_mpirun(request, on_start, on_second, nullptr,
                                                              environment.record ? environment.record() : "");
  live.finish();
  save_handed_in_records(evidence, environment.record);
  records.keep();
  if (probes) probes->finish(evidence);
  evidence.run.elapsed_s = environment.model ? virtual_elapsed_s(evidence.ranks)
                                             : to_seconds(std::chrono::steady_clock::now() - started);

  return saver.finish(std::move(evidence));
}

}  // namespace

Execution execute_run(const Request& request, const Environment& environment) {
  if (environment.cluster != nullptr) return execute_on(environment.cluster, request, environment);
  if (Cluster* ranks = environment.model ? nullptr : launched_ranks()) {
    return with_one_outcome(*ranks, [&] { return execute_on(ranks, request, environment); });
  }
  if (!environment.model && needs_launch(request)) return execute_on(nullptr, request, environment);
  return execute_on(make_local_cluster().get(), request, environment);
}

}  // namespace stoker
