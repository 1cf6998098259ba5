#pragma once

#include "reporting/metrics/metric.h"

namespace stoker::training::metric {

inline constexpr MetricGroup kOfficial{"Training: the official figure, predicted",
                                       "What MLCommons' own code would score on the same storage. These are "
                                       "predictions, and decide no verdict."};

inline const ListedMetric kOfficialAu{
    kOfficial,
    {"official.au_percent", "predicted official AU", Unit::percent},
    "The reference's AU with the same accelerators, readers and steps, given cores enough. For a search, "
    "with its own most accelerators and a long epoch."};
inline const ListedMetric kOfficialLongAu{
    kOfficial,
    {"official.long_epoch_au_percent", "in a long epoch", Unit::percent},
    "The same in an epoch of at least the rules' 500 steps, and then on storage that takes no time"};
inline const ListedMetric kOfficialCeiling{kOfficial,
                                           {"official.ceiling_au_percent", "at best", Unit::percent}};
inline const ListedMetric kOfficialAccelerators{
    kOfficial,
    {"official.max_accelerators", "predicted official accelerators"},
    "The most accelerators that the reference would pass a long epoch with, and whether more were not tried"};
inline const ListedMetric kOfficialMoreMayPass{kOfficial, {"official.more_may_pass", "more may pass"}};
inline const ListedMetric kOfficialCores{
    kOfficial,
    {"official.cores_needed", "cores that the reference needs"},
    "The cores and the memory that it needs for that AU, over all client hosts"};
inline const ListedMetric kOfficialMemory{
    kOfficial, {"official.memory_needed_bytes", "memory that the reference needs", Unit::bytes}};
inline const ListedMetric kOfficialHostCores{
    kOfficial, {"official.cores_present", "the hosts' cores"}, "What the hosts of this run have"};
inline const ListedMetric kOfficialHostMemory{
    kOfficial, {"official.memory_present_bytes", "the hosts' memory", Unit::bytes}};
inline const ListedMetric kOfficialCalibrated{kOfficial,
                                              {"official.calibrated", "calibrated"},
                                              "Whether `--client-profile` gave the reference's costs"};
inline const ListedMetric kOfficialUnknown{kOfficial,
                                           {"official.unknown_because", "why it is unknown"},
                                           "Why the other figures are null, if they are"};
inline const ListedMetric kCureRate{
    kOfficial,
    {"official.cure.read_bytes_per_s", "rate needed", Unit::bytes_per_s},
    "With `official_at_risk`: the rate that a safe pass takes; the `reader.read_threads`, or else the "
    "accelerators, that would cure it; and the AU then"};
inline const ListedMetric kCureReaders{kOfficial, {"official.cure.read_threads", "readers needed"}};
inline const ListedMetric kCureAccelerators{kOfficial, {"official.cure.accelerators", "safe accelerators"}};
inline const ListedMetric kCureAu{kOfficial, {"official.cure.au_percent", "AU when cured", Unit::percent}};

// The parents of the figures above.
inline const Metric kOfficialFigures{"official", "the official figure, predicted"};
inline const Metric kCure{"official.cure", "cure"};

}  // namespace stoker::training::metric
