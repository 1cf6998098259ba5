#pragma once

#include "reporting/metrics/metric.h"

namespace stoker {

/// A figure that shows one property of the storage apart from the others. A fingerprint is one of each.
struct StorageTrait {
  enum class Kind { bandwidth, iops, latency, opens, flushes };

  Kind kind = Kind::bandwidth;
  Metric metric;  ///< bytes a second, requests a second, or the median time of one operation
  double request_bytes = 0;
  double depth = 1;  ///< requests in flight
};

}  // namespace stoker
