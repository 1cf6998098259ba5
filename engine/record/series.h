#pragma once

#include <cstdint>
#include <vector>

#include "engine/base/json.h"
#include "engine/record/histogram.h"

namespace stoker {

/// What finished within one interval of a run.
struct Interval {
  uint64_t read_bytes = 0;
  uint64_t write_bytes = 0;
  uint64_t work = 0;     ///< the workload's own unit: samples, tokens or queries
  double compute_s = 0;  ///< accelerator compute, summed over accelerators
  Histogram latency;     ///< of the workload's requests
  /// Reads and writes that the store was asked for. Older evidence has bytes and none of these.
  uint64_t transfers = 0;

  void merge(const Interval& other);
};
STOKER_JSON_CONVERSIONS(Interval);

/// A run second by second. Past kMostIntervals, neighbours merge and the interval doubles, so a run of
/// any length has a result of bounded size.
struct Series {
  static constexpr size_t kMostIntervals = 4096;

  int64_t interval_s = 1;
  std::vector<Interval> intervals;

  void add(int64_t second, const Interval& interval);
  /// Adds another rank's series. Both start at the same barrier; no clocks are compared.
  void merge(const Series& other);
};
STOKER_JSON_CONVERSIONS(Series);

/// A time in which I/O was waiting and none finished.
struct Stall {
  double start_s = 0;
  double length_s = 0;
};
STOKER_JSON_CONVERSIONS(Stall);

}  // namespace stoker
