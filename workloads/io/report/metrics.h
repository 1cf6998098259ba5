#pragma once

#include "reporting/metrics/metric.h"

namespace stoker::io::metric {

using Role = Metric::Role;

inline const MetricGroup kGroup{"IOPS and latency",
                                "A search also has a [load curve](#searches-the-load-curve)."};

inline const ListedMetric kIops{
    kGroup,
    {"iops", "IOPS", Unit::per_second, Role::rate},
    "Requests finished a second, over all hosts. A chain of reads is one request."};
inline const ListedMetric kReadIops{kGroup, {"read_iops", "Read IOPS", Unit::per_second}};
inline const ListedMetric kWriteIops{kGroup, {"write_iops", "Write IOPS", Unit::per_second}};
inline const ListedMetric kRate{
    kGroup, {"bytes_per_s", "Bandwidth", Unit::bytes_per_s, Role::rate}, "Of the whole run."};
inline const ListedMetric kReadRate{kGroup, {"read_bytes_per_s", "Read rate", Unit::bytes_per_s}};
inline const ListedMetric kWriteRate{kGroup, {"write_bytes_per_s", "Write rate", Unit::bytes_per_s}};
inline const ListedMetric kReadBytes{kGroup, {"read_bytes", "Read", Unit::bytes}};
inline const ListedMetric kWriteBytes{kGroup, {"write_bytes", "Written", Unit::bytes}};
inline const ListedMetric kDuration{kGroup, {"duration_s", "Time", Unit::seconds}};
inline const ListedMetric kDataBytes{
    kGroup, {"data_bytes", "Data", Unit::bytes}, "What the requests spread over, on all hosts together."};
inline const ListedMetric kBlockBytes{kGroup, {"block_bytes", "Block", Unit::bytes}, "`--block-size`."};
inline const ListedMetric kRead{kGroup,
                                {"latency_s.read", "Read", Unit::seconds, Role::latency},
                                "Of a whole request, with its open and its flush; at a rate, from when it "
                                "was due. `request` is of both."};
inline const ListedMetric kWrite{kGroup, {"latency_s.write", "Write", Unit::seconds, Role::latency}};
inline const ListedMetric kRequest{kGroup, {"latency_s.request", "Request", Unit::seconds, Role::latency}};
inline const ListedMetric kOpens{kGroup,
                                 {"opens_per_s", "Opens", Unit::per_second, Role::rate},
                                 "With `--open-each`: the rate of opens, and the time of the open alone."};
inline const ListedMetric kOpen{kGroup, {"latency_s.open", "Open", Unit::seconds, Role::latency}};
inline const ListedMetric kFlushes{kGroup,
                                   {"flushes_per_s", "Flushes", Unit::per_second, Role::rate},
                                   "With `--sync`: the rate of flushes, and the time of the flush alone."};
inline const ListedMetric kFlush{kGroup, {"latency_s.flush", "Flush", Unit::seconds, Role::latency}};
inline const ListedMetric kOffered{
    kGroup,
    {"arrivals.offered_per_s", "Offered", Unit::per_second},
    "With `--rate`: the requests that fell due each second, those that the run ended without, the most that "
    "waited to be sent, and how late the client itself sent them."};
inline const ListedMetric kUnsent{kGroup, {"arrivals.unsent", "Never sent"}};
inline const ListedMetric kBacklog{kGroup, {"arrivals.most_backlog", "Largest backlog"}};
inline const ListedMetric kSendDelay{kGroup, {"arrivals.send_delay_s", "Send delay", Unit::seconds}};
inline const ListedMetric kMaxIops{
    kGroup,
    {"max_iops", "Most IOPS", Unit::per_second, Role::limit},
    "Of a search: the most IOPS at any depth, and the least depth that gave about as many."};
inline const ListedMetric kDepth{kGroup, {"depth", "Depth"}};
inline const ListedMetric kUnloaded{
    kGroup, {"latency_s.unloaded", "Unloaded", Unit::seconds, Role::latency}, "Of a search: at depth 1."};

}  // namespace stoker::io::metric
