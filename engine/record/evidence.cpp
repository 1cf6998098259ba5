#include "engine/record/evidence.h"

#include "engine/record/epoch_times.h"

namespace stoker {

STOKER_JSON_FIELDS(EpochTimes, steps, first_step_s, first_barrier_s, compute_s, data_wait_s, barrier_wait_s,
                   lateness_s, checkpoint_s, reading_s)
STOKER_JSON_FIELDS(RunIdentity, division, organization, system, workload, model, action, store, label,
                   started, elapsed_s, tool, version, commit, command, shares_results_file_system,
                   declared_memory_gib, cache_allowed, method, sweep)
NLOHMANN_JSON_SERIALIZE_ENUM(PhaseKind, {{PhaseKind::work, "work"},
                                         {PhaseKind::prelude, "prelude"},
                                         {PhaseKind::evaluation, "evaluation"}})

#define STOKER_PHASE_FIELDS                                                                           \
  name, kind, start_s, duration_s, read_bytes, write_bytes, cache_method, counter, device_read_bytes, \
      device_write_bytes, device_reads, own_device_read_bytes, uncounted, cpu_s, busiest_loop, interference
void to_json(Json& json, const Phase& value) {
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(STOKER_JSON_WRITE_FIELD, STOKER_PHASE_FIELDS))
}
void from_json(const Json& json, Phase& value) {
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(STOKER_JSON_READ_FIELD, STOKER_PHASE_FIELDS))
  if (json.contains("kind")) return;
  // Evidence that was saved without kinds has them in its names.
  if (value.name == "load the index") value.kind = PhaseKind::prelude;
  if (value.name.starts_with("evaluation")) value.kind = PhaseKind::evaluation;
}

STOKER_JSON_FIELDS(RankEvidence, rank, host, driver, file_system, origin, phases, latencies, series,
                   longest_stall_s, stalls, peak_memory_bytes, workload, store, inventory, health, stack,
                   telemetry, io_errors, promises, findings, error, signal)
STOKER_JSON_FIELDS(Evidence, format_version, run, plan, ranks, power, probes)

Histogram Evidence::latency(const std::string& name) const {
  Histogram merged;
  for (const RankEvidence& rank : ranks) {
    if (const auto found = rank.latencies.find(name); found != rank.latencies.end())
      merged.merge(found->second);
  }
  return merged;
}

uint64_t Evidence::written_bytes() const {
  uint64_t bytes = 0;
  for (const RankEvidence& rank : ranks) {
    for (const Phase& phase : rank.phases) bytes += phase.write_bytes;
  }
  return bytes;
}

Series Evidence::series() const {
  Series merged;
  for (const RankEvidence& rank : ranks) merged.merge(rank.series);
  return merged;
}

}  // namespace stoker
