#include "workloads/common/offered_loads.h"

#include <algorithm>

#include "reporting/metrics/load_curve.h"
#include "reporting/metrics/search_metrics.h"

namespace stoker::search {

void offer_loads(Prober& prober, const OfferedLoads& loads) {
  constexpr uint64_t kStep = 100;
  const auto holds = [&](const char* kind, uint64_t permille) {
    const double rate = std::max(loads.most_per_s * static_cast<double>(permille) / 1000, 1 / loads.probe_s);
    const auto read = [&](const Execution& execution, Probe& probe) {
      loads.read(execution, probe);
      point::kLoad.slot(probe.workload) = rate;
      if (loads.max_p99_s) return hold_to_tail(execution.evidence, *loads.max_p99_s, probe);
      probe.passed = find_finding(probe.findings, Effect::fails) == nullptr;
    };
    return prober.run(loads.run_at(rate), kind, permille, read).passed;
  };
  uint64_t held = 0;
  for (uint64_t permille = kStep; permille <= OfferedLoads::kPoints * kStep; permille += kStep) {
    if (holds(load_curve::kOffered, permille)) held = permille;
  }
  if (!loads.max_p99_s || held == OfferedLoads::kPoints * kStep) return;
  for (int round = 1; round <= OfferedLoads::kNarrowings; ++round) {
    if (holds(load_curve::kNarrowing, held + (kStep >> round))) held += kStep >> round;
  }
}

}  // namespace stoker::search
