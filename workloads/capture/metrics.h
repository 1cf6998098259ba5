#pragma once

#include "reporting/metrics/metric.h"

namespace stoker::capture::metric {

inline constexpr MetricGroup kGroup{"A traced job",
                                    "`capture` gives the totals, and `profile` all of these."};
inline const ListedMetric kDuration{kGroup,
                                    {"duration_s", "Duration", Unit::seconds},
                                    "The whole job, and the part before its first call under the folder"};
inline const ListedMetric kStartUp{kGroup, {"start_up_s", "Start-up", Unit::seconds}};
inline const ListedMetric kCalls{kGroup, {"calls", "Calls"}, "All calls, and the threads that made them"};
inline const ListedMetric kThreads{kGroup, {"threads", "Threads"}};
inline const ListedMetric kOpens{kGroup, {"opens", "Opens"}, "Those of files that succeeded"};
inline const ListedMetric kReads{kGroup, {"reads", "Reads"}, "Calls and bytes"};
inline const ListedMetric kReadBytes{kGroup, {"read_bytes", "Read", Unit::bytes}};
inline const ListedMetric kWrites{kGroup, {"writes", "Writes"}};
inline const ListedMetric kWriteBytes{kGroup, {"write_bytes", "Written", Unit::bytes}};
inline const ListedMetric kFlushes{kGroup, {"flushes", "Flushes"}, "With writes under `O_SYNC` or `O_DSYNC`"};
inline const ListedMetric kMetadataCalls{
    kGroup,
    {"metadata_calls", "Metadata calls"},
    "Stats, listings, renames and the like, with every call that failed"};
inline const ListedMetric kFailedCalls{kGroup, {"failed_calls", "Failed calls"}};
inline const ListedMetric kMappedBytes{
    kGroup, {"mapped_bytes", "Mapped", Unit::bytes}, "Through mmap, whose reads cannot be seen"};
inline const ListedMetric kReadRate{kGroup,
                                    {"read_bytes_per_s", "Reads", Unit::bytes_per_s},
                                    "The demand on storage, from the first call to the last"};
inline const ListedMetric kWriteRate{kGroup, {"write_bytes_per_s", "Writes", Unit::bytes_per_s}};
inline const ListedMetric kOpenRate{kGroup, {"opens_per_s", "Opens", Unit::per_second}};
inline const ListedMetric kCheckpoints{
    kGroup, {"checkpoints", "Checkpoints"}, "Bursts of writes of 1 MiB or more"};
inline const ListedMetric kWorkload{
    kGroup,
    {"workload", "Workload"},
    "Each key of the derived workload, with its `value` and its `origin`: seen, given, inferred or assumed"};

}  // namespace stoker::capture::metric
