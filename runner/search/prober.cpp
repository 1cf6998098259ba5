#include "runner/search/prober.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/signals.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/scorer.h"
#include "reporting/metrics/search.h"
#include "runner/one_run.h"
#include "runner/ranks.h"
#include "runner/search/merging.h"

namespace stoker::search {
namespace {

std::optional<double> mean_request_bytes(const Evidence& evidence) {
  double bytes = 0;
  double requests = 0;
  for (const Interval& interval : evidence.series().intervals) {
    bytes += static_cast<double>(interval.read_bytes + interval.write_bytes);
    requests += static_cast<double>(interval.transfers);
  }
  return ratio(bytes, requests);
}

}  // namespace

Cluster* ranks_in_step(const Environment& environment) {
  Cluster* cluster = environment.cluster;
  if (cluster == nullptr && !environment.model) cluster = launched_ranks();
  return cluster != nullptr && cluster->size() > 1 ? cluster : nullptr;
}

ProbeRunner::ProbeRunner(Environment environment) : environment_(std::move(environment)) {
  environment_.save = false;
}

Probe ProbeRunner::run(const Request& request, const char* kind, uint64_t load, const Reader& read) {
  Probe probe{.kind = kind, .load = load};
  try {
    probe = measure(request, probe, read);
  } catch (const Refusal& refusal) {
    if (!is_heavier_than_any(probe)) throw;
    probe.refusal = refusal.what();
  }
  record.probes.push_back(probe);
  log::info(describe_probe(search_report_of(request.workload, last_plan().settings), probe));
  return probe;
}

bool ProbeRunner::is_heavier_than_any(const Probe& probe) const {
  uint64_t heaviest = 0;
  for (const Probe& earlier : record.probes) {
    if (earlier.kind == probe.kind && !earlier.refusal) heaviest = std::max(heaviest, earlier.load);
  }
  return heaviest > 0 && probe.load > heaviest;
}

Probe ProbeRunner::measure(const Request& request, Probe probe, const Reader& read) {
  Cluster* ranks = ranks_in_step(environment_);
  // A rank that left on its own would leave the others waiting; the run stops them together.
  if (ranks == nullptr) throw_if_interrupted();
  Execution execution = execute_run(request, environment_);
  last_plan_ = execution.evidence.plan;
  append_probe(merged_, execution.evidence, fmt::format("{} {}", probe.kind, probe.load));

  const bool leads = ranks == nullptr || ranks->rank() == 0;
  if (leads && execution.result.verdict != Verdict::error) {
    const Score score = find_scorer(request.workload, request.action)->score(execution.evidence);
    probe.findings = score.findings;
    probe.invalid = find_finding(score.findings, Effect::voids) != nullptr;
    // What held this run back may be why it misses.
    for (const Finding& finding : execution.result.findings) {
      if (effect_of(finding) == Effect::bounds) add_once(probe.findings, finding);
    }
    probe.client_limited = has_finding(execution.result.findings, kClientLimited);
    probe.request_bytes = mean_request_bytes(execution.evidence);
    read(execution, probe);
    // A miss that remains after crediting the client is the storage's.
    if (probe.tries_load() && !probe.passed && !has_finding(probe.findings, kMissExplained))
      probe.client_limited = false;
  }
  Result told{.verdict = execution.result.verdict, .metrics = probe};
  if (ranks != nullptr) told = with_one_outcome(*ranks, [&] { return Execution{.result = told}; }).result;
  if (told.verdict == Verdict::error) throw Broke();
  return told.metrics.get<Probe>();
}

}  // namespace stoker::search
