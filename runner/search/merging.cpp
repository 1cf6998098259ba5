#include "runner/search/merging.h"

#include <algorithm>
#include <cmath>

#include "engine/record/power_evidence.h"
#include "engine/record/telemetry.h"

namespace stoker::search {
namespace {

double end_of(const RankEvidence& rank) {
  return rank.phases.empty() ? 0 : rank.phases.back().start_s + rank.phases.back().duration_s;
}

void add_store_counts(Json& sum, const Json& counts) {
  for (const auto& [key, value] : counts.items()) {
    const bool adds = value.is_number_integer() && lookup(sum, key).is_number_integer();
    sum[key] = adds ? Json(sum[key].get<int64_t>() + value.get<int64_t>()) : value;
  }
}

/// All that holds for a rank whatever it ran.
RankEvidence without_traffic(const RankEvidence& rank) {
  return {.rank = rank.rank,
          .host = rank.host,
          .driver = rank.driver,
          .file_system = rank.file_system,
          .origin = rank.origin,
          .inventory = rank.inventory,
          .health = rank.health};
}

void append_telemetry(Json& merged, const Json& later, double shift_s) {
  if (later.is_null()) return;
  auto all = merged.get<Telemetry>();
  all.append(later.get<Telemetry>(), shift_s);
  merged = all;
}

void append_rank(RankEvidence& merged, const RankEvidence& rank, const std::string& name, double shift_s) {
  for (Phase phase : rank.phases) {
    phase.name = name + ": " + phase.name;
    phase.start_s += shift_s;
    merged.phases.push_back(std::move(phase));
  }
  for (size_t i = 0; i < rank.series.intervals.size(); ++i) {
    merged.series.add(std::llround(shift_s) + static_cast<int64_t>(i) * rank.series.interval_s,
                      rank.series.intervals[i]);
  }
  append_telemetry(merged.telemetry, rank.telemetry, shift_s);
  for (const auto& [key, histogram] : rank.latencies) merged.latencies[key].merge(histogram);
  for (const Stall& stall : rank.stalls) merged.stalls.push_back({stall.start_s + shift_s, stall.length_s});
  for (const Finding& finding : rank.findings) add_once(merged.findings, finding);
  merged.longest_stall_s = std::max(merged.longest_stall_s, rank.longest_stall_s);
  merged.peak_memory_bytes = std::max(merged.peak_memory_bytes, rank.peak_memory_bytes);
  if (rank.store.is_object()) add_store_counts(merged.store, rank.store);
  if (merged.health.is_object() && rank.health.is_object())
    merged.health["after"] = lookup(rank.health, "after");
  merged.error = rank.error;
  merged.signal = rank.signal;
}

/// Every probe has the same sources, in the same order.
void append_power(Json& merged, const Json& probe) {
  if (merged.is_null() || probe.is_null()) {
    if (merged.is_null()) merged = probe;
    return;
  }
  auto all = merged.get<PowerEvidence>();
  const auto later = probe.get<PowerEvidence>();
  for (size_t i = 0; i < std::min(all.sources.size(), later.sources.size()); ++i) {
    PowerTrace& trace = all.sources[i];
    const double shift_s = later.sources[i].origin - trace.origin;
    for (PowerSpan span : later.sources[i].spans) {
      span.end_s += shift_s;
      span.start_s += shift_s;
      if (!trace.spans.empty()) span.start_s = std::max(span.start_s, trace.spans.back().end_s);
      if (span.end_s > span.start_s) trace.spans.push_back(span);
    }
    if (later.sources[i].problem) trace.problem = later.sources[i].problem;
  }
  merged = all;
}

}  // namespace

void append_probe(Evidence& merged, const Evidence& probe, const std::string& name) {
  if (probe.ranks.empty()) return;
  double shift_s = 0;
  for (const RankEvidence& rank : merged.ranks) shift_s = std::max(shift_s, end_of(rank));
  // Power readings go by the wall clock, so the gaps between probes are kept.
  if (!merged.ranks.empty() && !probe.run.store_kind().is_simulated)
    shift_s = std::max(shift_s, probe.ranks[0].origin - merged.ranks[0].origin);
  for (size_t i = 0; i < probe.ranks.size(); ++i) {
    if (i == merged.ranks.size()) merged.ranks.push_back(without_traffic(probe.ranks[i]));
    append_rank(merged.ranks[i], probe.ranks[i], name, shift_s);
  }
  append_power(merged.power, probe.power);
  append_telemetry(merged.probes, probe.probes, shift_s);
  merged.run.elapsed_s += probe.run.elapsed_s;
}

}  // namespace stoker::search
