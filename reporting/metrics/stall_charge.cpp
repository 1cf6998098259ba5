#include "reporting/metrics/stall_charge.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/units.h"
#include "reporting/metrics/merged.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/metrics/workload_report.h"

namespace stoker {
namespace {

/// Where one request takes about as long, a silence is only the storage at its usual work.
constexpr double kLeastMediansInAStall = 4;

/// Whether the backlog had no time to be served.
bool outlasts_its_phase(const Stall& stall, const RankEvidence& rank) {
  constexpr double kSameMoment = 0.1;
  return std::ranges::any_of(rank.phases, [&](const Phase& phase) {
    return std::abs(phase.start_s + phase.duration_s - stall.start_s - stall.length_s) < kSameMoment;
  });
}

std::vector<Stall> uncounted_stalls(const Evidence& evidence, const RankEvidence& rank, double median_s) {
  const auto arrivals_of = report_of(evidence.run.workload).arrivals;
  const Arrivals arrivals = arrivals_of != nullptr ? arrivals_of(evidence, rank) : Arrivals::closed_loop;
  if (arrivals == Arrivals::all_counted) return {};
  const bool paced = arrivals == Arrivals::paced;
  std::vector<Stall> stalls = rank.stalls;
  std::erase_if(stalls, [&](const Stall& stall) {
    return paced ? !outlasts_its_phase(stall, rank) : stall.length_s < kLeastMediansInAStall * median_s;
  });
  return stalls;
}

void charge_stall(Series& series, const Stall& stall, double per_s, double median_s) {
  const int slices = static_cast<int>(std::clamp(20 * stall.length_s, 50.0, 5000.0));
  const auto arrived_by = [&](int slice) {
    return static_cast<uint64_t>(std::clamp(per_s * stall.length_s * slice / slices, 0.0, 1e15));
  };
  for (int slice = 0; slice < slices; ++slice) {
    const double into_s = stall.length_s * (slice + 0.5) / slices;
    const uint64_t count = arrived_by(slice + 1) - arrived_by(slice);
    series.add(static_cast<int64_t>(std::clamp(stall.start_s + into_s, 0.0, 1e9)),
               {.latency = repeated_sample(stall.length_s - into_s + median_s, count)});
  }
}

}  // namespace

Histogram repeated_sample(double seconds, uint64_t count) {
  Histogram all;
  Histogram power_of_two;
  power_of_two.record(from_seconds(seconds));
  for (; count > 0; count /= 2) {
    if (count % 2 == 1) all.merge(power_of_two);
    power_of_two.merge(Histogram(power_of_two));
  }
  return all;
}

Series requests_held_back(const Evidence& evidence, const RankEvidence& rank) {
  Series held_back;
  if (rank.stalls.empty()) return held_back;
  const Histogram requests = all_requests(rank.series);
  const double median_s = requests.quantile_s(0.5);
  const std::vector<Stall> stalls = uncounted_stalls(evidence, rank, median_s);
  double flowing_s = 0;
  for (const Phase& phase : rank.phases) flowing_s += phase.kind == PhaseKind::prelude ? 0 : phase.duration_s;
  for (const Stall& stall : stalls) flowing_s -= stall.length_s;
  const double per_s = ratio(static_cast<double>(requests.count()), flowing_s).value_or(0);
  for (const Stall& stall : stalls) charge_stall(held_back, stall, per_s, median_s);
  return held_back;
}

std::string assess_stall_charge(const Evidence& evidence, Json& metrics) {
  Histogram charged;
  for (const RankEvidence& rank : evidence.ranks)
    charged.merge(all_requests(requests_held_back(evidence, rank)));
  const uint64_t held_back = charged.count();
  // A search's requests are those of many loads.
  if (held_back == 0 || evidence.run.action == Action::datagen || evidence.run.action == Action::search)
    return {};
  const Histogram sent = all_requests(evidence.series());
  charged.merge(sent);
  run_metric::kHeldBackRequests.slot(metrics) = held_back;
  run_metric::kChargedLatency.slot(metrics) = latency_summary(charged);
  const std::string with = format_seconds(charged.quantile_s(0.99));
  const std::string without = format_seconds(sent.quantile_s(0.99));
  return fmt::format(" Counting the {} that stalls held back, P99 is {}.", plural(held_back, "request"),
                     with == without ? "still " + with : with + " rather than " + without);
}

}  // namespace stoker
