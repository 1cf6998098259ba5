// What a trace of requests asks of a cache's storage. `datasize` writes it, and `plan` reads it.
#pragma once

#include "reporting/metrics/metric.h"

namespace stoker::cache_demand {

inline constexpr MetricGroup kGroup{
    "What a trace asks of storage",
    "`datasize --trace` has these under `trace`, and in each entry of its `curve`."};
inline const ListedMetric kTrace{kGroup, {"trace", "Trace"}, "The figures of a trace, over all its copies"};
inline const ListedMetric kPeakReadRate{
    kGroup, {"peak_read_bytes_per_s", "Peak read", Unit::bytes_per_s}, "The rates of the busiest minute"};
inline const ListedMetric kPeakWriteRate{kGroup, {"peak_write_bytes_per_s", "Peak write", Unit::bytes_per_s}};
inline const ListedMetric kSpace{kGroup, {"space_bytes", "Space", Unit::bytes}, "The most that is held"};
inline const ListedMetric kDailyWrites{kGroup,
                                       {"write_bytes_per_day", "Writes a day", Unit::bytes},
                                       "The wear if the trace went on all day, and that ÷ the space"};
inline const ListedMetric kDriveWrites{kGroup, {"drive_writes_per_day", "Drive writes a day"}};

}  // namespace stoker::cache_demand
