#pragma once

#include <cstdint>
#include <vector>

#include "reporting/metrics/mix/track.h"

// When one figure of a workload was worse than its healthy level, by more than noise explains.
namespace stoker::mix {

/// The figure in one second, or in one burst.
struct Reading {
  Span span;
  double value = 0;
  /// One bit for each thing that bears on it and is no fault, such as a neighbour's save.
  uint64_t company = 0;
  double weight = 1;
  double count = 0;  ///< of the requests behind it, if there being few makes it noisy
};

struct Signal {
  bool is_rate = false;  ///< otherwise it is a time, and less is better
  /// What is never trouble: the share of a rate that may be lost, or the factor by which a time may grow.
  double tolerance = 0;
  double slack_s = 0;             ///< is added to a time, since a small one doubles for no reason
  size_t least_healthy = 2;       ///< the readings that a level takes
  std::vector<Reading> readings;  ///< in time order
};

struct Shortfalls {
  bool has_level = false;
  /// One that lasted to the last reading has no end.
  Spans certain;
  /// Those too that company never seen while healthy may explain, or noise that too few readings hid.
  Spans possible;
};

/// Readings that end by `healthy_until_s` give the level. Just after one of the `causes`, such as a command,
/// one bad second is trouble; elsewhere it takes three, or more that are less bad.
Shortfalls find_shortfalls(const Signal& signal, double healthy_until_s, const Spans& causes);

}  // namespace stoker::mix
