#pragma once

#include "reporting/sizing/design.h"

namespace stoker::sizing {

/// One upgrade, made after all those before it.
struct UpgradeStep {
  Upgrade upgrade;
  double ceiling_bytes_per_s = 0;
  double gain_bytes_per_s = 0;
  double gain_alone_bytes_per_s = 0;  ///< if it were the only one
  double write_gain_bytes_per_s = 0;
  std::string narrowest_link;  ///< afterwards
  std::optional<double> read_p99_s;
  bool lowers_latency = false;
};

/// The order in which they pay: bandwidth that the demand lacks, latency that the search budget lacks,
/// spare bandwidth, spare latency, and last what changes nothing. Among equals the larger gain comes
/// first, for its price if every upgrade has one.
std::vector<UpgradeStep> order_upgrades(const Design& design);

}  // namespace stoker::sizing
