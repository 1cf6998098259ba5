#pragma once

#include <optional>

#include "workloads/common/search.h"

namespace stoker::search {

/// How a search traces latency against the rate of arrivals. See reporting/metrics/load_curve.h.
struct OfferedLoads {
  double most_per_s = 0;  ///< what a closed loop reached
  double probe_s = 0;
  std::optional<double> max_p99_s;
  std::function<Request(double rate_per_s)> run_at;
  Prober::Reader read;  ///< fills in the value, the bytes and the latency

  static constexpr int kPoints = 11;
  static constexpr int kNarrowings = 3;
};

/// Offers 10% to 110% of the most. With a target, it then narrows down the most that keeps it.
void offer_loads(Prober& prober, const OfferedLoads& loads);

}  // namespace stoker::search
