#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/record/series.h"
#include "engine/record/telemetry.h"

namespace stoker {

/// One second of one rank, as it is told while the run goes on. A rank's seconds add up to its series.
struct LiveSecond {
  int rank = 0;
  int64_t second = 0;
  double told_s = 0;   ///< when it was told, since the first phase began
  std::string phase;   ///< the last that ran in it; empty if none did
  double timed_s = 0;  ///< how much of it lay in timed phases
  uint64_t accelerators = 0;
  double stalled_s = 0;  ///< how long I/O has been waiting with none finishing
  Interval interval;
  std::vector<GaugeReading> readings;
};
STOKER_JSON_CONVERSIONS(LiveSecond);

/// Takes a LiveSecond as a line of JSON, so that a rank which only passes it on need not parse it.
using SecondListener = std::function<void(const std::string& second)>;

}  // namespace stoker
