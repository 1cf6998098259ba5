// What the replay of a trace records, and what is made of it.
#pragma once

#include "reporting/metrics/cache_demand.h"
#include "reporting/metrics/qualifiers.h"
#include "workloads/kvcache/report/evidence.h"

namespace stoker {
struct SearchReport;
}

namespace stoker::kvcache::trace {

inline const FindingKind kStorageBehind{"storage_behind_trace", Effect::informs,
                                        "The storage did not keep up with a trace's reads or writes."};

/// RankEvidence::workload, over one host's copies.
struct TraceRecord {
  int format_version = 1;
  double elapsed_s = 0;
  uint64_t requests = 0;
  uint64_t blocks = 0;
  uint64_t input_tokens = 0;
  uint64_t hits = 0;
  uint64_t hit_tokens = 0;
  uint64_t read_blocks = 0;
  uint64_t written_blocks = 0;
  uint64_t evicted_blocks = 0;
  // When the time was up:
  uint64_t unfinished_requests = 0;
  uint64_t unwritten_blocks = 0;
  std::optional<uint64_t> capacity_blocks;
  bool lacked_room = false;  ///< whether the free space set that

  Transfers reads;  ///< of pieces
  Transfers writes;
  Histogram cache_wait;
  Histogram write_wait;
  Histogram lateness;  ///< of the requests that no backlog held up
  OffloadRecord offload;

  void merge(const TraceRecord& other);
};
STOKER_JSON_CONVERSIONS(TraceRecord);

inline bool is_trace(const Json& settings) { return lookup(settings, "mode") == "trace"; }

Score score(const Evidence& evidence);
std::vector<Metric> tracked();
void add_qualifiers(const Result& result, std::vector<Qualifier>& found);
Tables describe(const Result& result);
/// The capacity curve of `datasize`; nothing without a trace.
Tables describe_sizes(const Result& result);
std::string headline(const Result& result);
const SearchReport* search_report(const Json& settings);

namespace metric {

using cache_demand::kDailyWrites;
using cache_demand::kDriveWrites;
using cache_demand::kPeakReadRate;
using cache_demand::kPeakWriteRate;
using cache_demand::kSpace;
using cache_demand::kTrace;

inline constexpr MetricGroup kGroup{
    "KV cache: traces",
    "All but the first lie under `trace`, and cover all copies. `datasize` gives what the "
    "trace asks for, and `run` what happened."};
inline const ListedMetric kMaxCopies{
    kGroup,
    {"max_copies", "Most copies", Unit::count, Metric::Role::limit, "", Metric::Scaling::unknown},
    "Of a search: the most whose `cache_wait` and `write_wait` held the target"};
inline const ListedMetric kCopies{
    kGroup, {"copies", "Copies"}, "The timed part: its requests, their tokens and the blocks that they name"};
inline const ListedMetric kRequests{kGroup, {"requests", "Requests"}};
inline const ListedMetric kRequestRate{kGroup, {"requests_per_s", "Requests", Unit::per_second}};
inline const ListedMetric kInputTokens{kGroup, {"input_tokens", "Prompt tokens"}};
inline const ListedMetric kOutputTokens{kGroup, {"output_tokens", "Answer tokens"}};
inline const ListedMetric kBlocks{kGroup, {"blocks", "Blocks"}};
inline const ListedMetric kLength{
    kGroup, {"length_s", "Length", Unit::seconds}, "Of the whole trace, on its own clock"};
inline const ListedMetric kBlockTokens{
    kGroup, {"block_tokens", "Block"}, "One stored block, and the rules for storing it"};
inline const ListedMetric kBlockBytes{kGroup, {"block_bytes", "Block", Unit::bytes}};
inline const ListedMetric kAdmit{kGroup, {"admit", "Stored"}};
inline const ListedMetric kCapacity{kGroup, {"capacity_blocks", "Capacity"}};
inline const ListedMetric kHits{
    kGroup, {"hit_blocks", "Hits"}, "In any tier, and as shares of the blocks and of the prompts' tokens"};
inline const ListedMetric kHitRate{kGroup, {"hit_rate", "Hit rate", Unit::fraction}};
inline const ListedMetric kTokenHitRate{kGroup, {"token_hit_rate", "Tokens hit", Unit::fraction}};
inline const ListedMetric kReadBlocks{kGroup, {"read_blocks", "Blocks read"}, "The storage's work"};
inline const ListedMetric kWrittenBlocks{kGroup, {"written_blocks", "Blocks written"}};
inline const ListedMetric kEvictedBlocks{kGroup, {"evicted_blocks", "Blocks evicted"}};
inline const ListedMetric kReadRate{kGroup,
                                    {"read_bytes_per_s", "Read", Unit::bytes_per_s, Metric::Role::rate}};
inline const ListedMetric kWriteRate{kGroup,
                                     {"write_bytes_per_s", "Write", Unit::bytes_per_s, Metric::Role::rate}};
inline const ListedMetric kCurve{
    kGroup, {"curve", "Curve"}, "`datasize`: the same for each admission rule and capacity"};
inline const ListedMetric kCacheWait{kGroup,
                                     {"latency_s.cache_wait", "a request's wait for storage", Unit::seconds,
                                      Metric::Role::latency, "", Metric::Scaling::unknown},
                                     "From when a request was due, and from when a block was computed"};
inline const ListedMetric kWriteWait{kGroup,
                                     {"latency_s.write_wait", "a block's wait to be stored", Unit::seconds}};
inline const ListedMetric kRead{
    kGroup, {"latency_s.read", "one read", Unit::seconds}, "One piece or bucket, without queueing"};
inline const ListedMetric kWrite{kGroup, {"latency_s.write", "one write", Unit::seconds}};
inline const ListedMetric kLateness{kGroup,
                                    {"latency_s.lateness", "the replay's own lateness", Unit::seconds},
                                    "How long after their time requests were sent"};
inline const ListedMetric kUnfinished{
    kGroup, {"unfinished_requests", "Unfinished"}, "What was still waiting when `--duration` was up"};
inline const ListedMetric kUnwritten{kGroup, {"unwritten_blocks", "Unwritten"}};

}  // namespace metric
}  // namespace stoker::kvcache::trace
