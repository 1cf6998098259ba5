#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/record/result.h"
#include "engine/record/telemetry.h"

namespace stoker::explain {

/// What one run shows of where its time went. Without evidence, only what its result tells is filled in.
struct Observation {
  bool has_evidence = false;
  double seconds = 0;
  double bytes = 0;
  double transfers = 0;
  Histogram requests;
  Histogram opens;
  Histogram flushes;
  double buffered_write_bytes = 0;  ///< which may reach the storage only in a flush
  /// The rate of the median second over the mean rate, if it is higher, and its standard error as a share.
  double median_second = 1;
  double unsteadiness = 0;

  double held_share = 0;  ///< in which the client could not run, on the worst host
  bool saturated = false;
  double other_share = 0;                   ///< of a device's traffic, where that was enough for a finding
  std::optional<double> other_reads_per_s;  ///< bytes, by the record of the stack
  std::optional<double> other_writes_per_s;
  std::vector<Stall> stalls;  ///< of the host with the longest
  /// The mean of each gauge and subject, on the host where it is highest.
  std::map<std::pair<Gauge, std::string>, double> gauges;
};

Observation observe(const Result& run, const std::optional<Evidence>& evidence);

}  // namespace stoker::explain
