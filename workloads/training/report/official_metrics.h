#pragma once

#include "reporting/metrics/metric.h"

namespace stoker::training::metric {

inline constexpr MetricGroup kOfficial{"Training: the official figure, predicted",
                                       "What MLCommons' own code would score on the same storage. These are "
                                       "predictions, and decide no verdict."};

inline const ListedMetric kOfficialAu{
    kOfficial,
    {"official.au_percent", "predicted official AU", Unit::percent},
    "The reference's AU with the same accelerators and readers; for a search, with `max_accelerators`"};
inline const ListedMetric kOfficialAccelerators{
    kOfficial,
    {"official.max_accelerators", "predicted official accelerators"},
    "The most accelerators that the reference would pass with"};
inline const ListedMetric kOfficialCores{kOfficial,
                                         {"official.cores_needed", "cores that the reference needs"},
                                         "The cores and the memory that it needs, over all client hosts"};
inline const ListedMetric kOfficialMemory{
    kOfficial, {"official.memory_needed_bytes", "memory that the reference needs", Unit::bytes}};

}  // namespace stoker::training::metric
