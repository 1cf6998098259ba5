#pragma once

#include "reporting/metrics/metric.h"

namespace stoker::kvcache::metric {

inline constexpr MetricGroup kRun{"KV cache"};
inline const ListedMetric kMode{kRun, {"mode", "Mode"}, "`reference`, `serving` or `returning`"};
inline const ListedMetric kOptions{kRun, {"options", "Options"}, "The figures of each option, by its number"};
inline const ListedMetric kReferenceOptions{
    kRun, {"reference.options", "Reference's figures"}, "The same under the reference's names"};
inline const ListedMetric kTargetsJudged{kRun,
                                         {"targets_judged", "Targets judged"},
                                         "How many first-token targets the user set and the run tested"};

// The labels follow an option's name: "option 1 read P95". Only bytes a second survive scaling.
inline constexpr MetricGroup kOption{"KV cache: each of `options.<n>`"};
inline const ListedMetric kModel{
    kOption, {"model", "model"}, "The option as it ran; users are for each client"};
inline const ListedMetric kUsers{kOption, {"users", "users"}};
inline const ListedMetric kClients{kOption, {"clients", "clients"}};
inline const ListedMetric kTokensPerS{
    kOption,
    {"tokens_per_s", "tokens/s", Unit::per_second, Metric::Role::rate, "", Metric::Scaling::unknown},
    "The sum over clients and the mean over trials"};
inline const ListedMetric kRequestsPerS{kOption, {"requests_per_s", "requests/s", Unit::per_second}};
inline const ListedMetric kReadRate{kOption,
                                    {"read_bytes_per_s", "read", Unit::bytes_per_s, Metric::Role::rate}};
inline const ListedMetric kWriteRate{kOption,
                                     {"write_bytes_per_s", "write", Unit::bytes_per_s, Metric::Role::rate}};
inline const ListedMetric kReadP95{
    kOption,
    {"read_p95_s", "read P95", Unit::seconds, Metric::Role::latency, "", Metric::Scaling::unknown},
    "The scored P95 of whole objects: the worst of any client in any trial"};
inline const ListedMetric kWriteP95{kOption, {"write_p95_s", "write P95", Unit::seconds}};
inline const ListedMetric kDeviceReadP95{
    kOption,
    {"device_read_p95_s", "device read P95", Unit::seconds},
    "With the read rate, the headline of rule 6.3.4.5: the worst client's P95 of an object's read and of its "
    "fsync, and tokens ÷ the time spent in I/O"};
inline const ListedMetric kDeviceWriteP95{kOption, {"device_write_p95_s", "device write P95", Unit::seconds}};
inline const ListedMetric kStorageTokensPerS{kOption,
                                             {"storage_tokens_per_s", "storage tokens/s", Unit::per_second}};
inline const ListedMetric kTrials{kOption, {"trials", "trials"}, "Each trial's own rates and P95s"};
inline const ListedMetric kRequests{
    kOption,
    {"requests", "requests"},
    "Totals. Bytes are the storage tier's, demotions included, without the 128-byte headers"};
inline const ListedMetric kOfferedRequests{kOption, {"offered_requests", "offered requests"}};
inline const ListedMetric kTokens{kOption, {"tokens", "tokens"}};
inline const ListedMetric kReadBytes{kOption, {"read_bytes", "bytes read", Unit::bytes}};
inline const ListedMetric kWriteBytes{kOption, {"write_bytes", "bytes written", Unit::bytes}};
inline const ListedMetric kUnfinishedReads{
    kOption,
    {"unfinished.read_bytes", "unfinished reads", Unit::bytes},
    "What had moved of the objects in flight at the end; it counts nowhere else"};
inline const ListedMetric kUnfinishedWrites{kOption,
                                            {"unfinished.write_bytes", "unfinished writes", Unit::bytes}};
inline const ListedMetric kObjectRead{kOption,
                                      {"latency_s.object_read", "object read", Unit::seconds},
                                      "Whole objects, pooled, without any queueing"};
inline const ListedMetric kObjectWrite{kOption, {"latency_s.object_write", "object write", Unit::seconds}};
inline const ListedMetric kDemotion{kOption, {"latency_s.demotion", "demotion", Unit::seconds}};
inline const ListedMetric kEviction{kOption, {"latency_s.eviction", "eviction", Unit::seconds}};
inline const ListedMetric kReadSizes{kOption,
                                     {"object_bytes.read", "objects read", Unit::bytes},
                                     "The `count` of those objects, and their `min`, `mean` and `max` size"};
inline const ListedMetric kWrittenSizes{kOption, {"object_bytes.written", "objects written", Unit::bytes}};
inline const ListedMetric kDemotedSizes{kOption, {"object_bytes.demoted", "objects demoted", Unit::bytes}};
inline const ListedMetric kEvictedSizes{kOption, {"object_bytes.evicted", "objects evicted", Unit::bytes}};
inline const ListedMetric kRequestIo{kOption,
                                     {"latency_s.request_io", "I/O of a request", Unit::seconds},
                                     "The sum of a request's reads and writes in all tiers"};
inline const ListedMetric kWriteWait{kOption,
                                     {"latency_s.write_wait", "queueing for a write", Unit::seconds},
                                     "The wait for a turn to write and for room"};
inline const ListedMetric kQueueWait{kOption,
                                     {"latency_s.queue_wait", "queueing of a request", Unit::seconds},
                                     "From a request's scheduled arrival"};
inline const ListedMetric kEndToEnd{kOption, {"latency_s.end_to_end", "end to end", Unit::seconds}};
inline const ListedMetric kFirstToken{kOption,
                                      {"latency_s.time_to_first_token", "first token", Unit::seconds,
                                       Metric::Role::latency, "", Metric::Scaling::unknown}};
inline const ListedMetric kCacheWait{kOption, {"latency_s.cache_wait", "cache wait", Unit::seconds}};
inline const ListedMetric kClasses{
    kOption,
    {"classes", "classes"},
    "`users`, `requests` and those four waits for `interactive`, `responsive` and `batch`"};
inline const ListedMetric kTiers{kOption, {"tiers", "tiers"}, "The figures of `gpu`, `cpu` and `storage`"};
inline const ListedMetric kHistoryLookups{
    kOption, {"lookups.history", "history lookups"}, "`hits`, `misses` and `hit_rate`"};
inline const ListedMetric kPrefixLookups{kOption, {"lookups.prefixes", "prefix lookups"}};
inline const ListedMetric kDocumentLookups{kOption, {"lookups.documents", "document lookups"}};
inline const ListedMetric kMissRate{
    kOption, {"miss_rate", "misses", Unit::fraction}, "The share of accesses that no tier held"};
inline const ListedMetric kSharedReads{
    kOption, {"shared_reads", "shared reads"}, "The reads that joined one already in flight"};
inline const ListedMetric kLoadDigest{
    kOption,
    {"load_digest", "load digest"},
    "Equal when the same requests were offered; null outside the reference mode"};

inline constexpr MetricGroup kPart{"KV cache: each class and tier of an option"};
inline const ListedMetric kTargets{
    kPart, {"target_s", "Target", Unit::seconds}, "A class's `p95` and `p99` targets for the first token"};
inline const ListedMetric kTargetMet{kPart, {"target_met", "Target met"}, "Null if no user of it waited"};
inline const ListedMetric kHitRate{
    kPart, {"hit_rate", "Hit rate", Unit::fraction}, "A tier's share of all accesses"};
inline const ListedMetric kTierReads{
    kPart, {"reads", "Reads"}, "Its objects, beside `read_bytes` and `write_bytes`"};
inline const ListedMetric kTierWrites{kPart, {"writes", "Writes"}};
inline const ListedMetric kPeakBytes{kPart, {"peak_bytes", "Peak", Unit::bytes}, "Of the largest client"};
inline const ListedMetric kLimitBytes{kPart, {"limit_bytes", "Limit", Unit::bytes}};

inline constexpr MetricGroup kSizes{"KV cache: `datasize`",
                                    "Each of `options.<n>` has these, beside its model and users."};
inline const ListedMetric kBytesPerToken{kSizes,
                                         {"bytes_per_token", "a token", Unit::bytes},
                                         "One token's cache, and the objects that the users make"};
inline const ListedMetric kMeanObject{kSizes, {"mean_object_bytes", "mean object", Unit::bytes}};
inline const ListedMetric kLargestObject{kSizes, {"largest_object_bytes", "largest object", Unit::bytes}};
inline const ListedMetric kWindowBytesPerToken{
    kSizes,
    {"window_bytes_per_token", "a token in the window", Unit::bytes},
    "Of a model with a sliding window, or with a state of fixed size"};
inline const ListedMetric kWindowTokens{kSizes, {"window_tokens", "window"}};
inline const ListedMetric kStateBytes{kSizes, {"state_bytes", "state", Unit::bytes}};
inline const ListedMetric kLeastSpace{
    kSizes,
    {"least_space_bytes", "least space", Unit::bytes},
    "The least that a run needs; that of all options is directly under `metrics`"};
inline const ListedMetric kOfferedRequestRate{
    kSizes,
    {"offered_requests_per_s", "offered requests", Unit::per_second},
    "The load that the users offer each second"};
inline const ListedMetric kOfferedTokenRate{kSizes,
                                            {"offered_tokens_per_s", "offered tokens", Unit::per_second}};
inline const ListedMetric kOfferedReadRate{kSizes,
                                           {"offered_read_bytes_per_s", "offered reads", Unit::bytes_per_s}};
inline const ListedMetric kOfferedWriteRate{
    kSizes, {"offered_write_bytes_per_s", "offered writes", Unit::bytes_per_s}};

/// Of a latency or of object sizes: how many there were.
inline Metric count_of(const Metric& summary) { return {summary.key + ".count", summary.label}; }
inline Metric mean_of(const Metric& summary) { return {summary.key + ".mean", summary.label, summary.unit}; }

}  // namespace stoker::kvcache::metric
