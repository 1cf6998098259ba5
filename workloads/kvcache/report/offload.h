// Load or recompute: the same requests' first tokens with storage and without it.
#pragma once

#include "engine/record/histogram.h"
#include "reporting/metrics/metric.h"
#include "reporting/metrics/scorer.h"

namespace stoker::kvcache {

/// Without storage, the GPU and memory tiers still serve what they hold, and the rest is computed again.
struct OffloadRecord {
  Histogram first_token;
  Histogram first_token_without;
  // Sums over the requests that read from storage:
  uint64_t loaded_bytes = 0;
  double loading_s = 0;
  double saved_compute_s = 0;

  struct Request {
    double compute_s = 0;  ///< all that precedes its first token even on perfect storage
    double loading_s = 0;  ///< its wait for storage
    double saved_compute_s = 0;
    uint64_t loaded_bytes = 0;
  };
  void add(const Request& request);
  /// For one that was still loading at the end. It counts only if it has lost to recomputing already.
  void add_unfinished(const Request& request);
  void merge(const OffloadRecord& other);
};
STOKER_JSON_CONVERSIONS(OffloadRecord);

/// What the plan assumed, in `Plan::sizing["prefill"]`.
struct PrefillAssumed {
  double token_s = 0;
  double pair_s = 0;
  uint64_t accelerators = 1;
  uint64_t bytes_per_token = 0;  ///< that each further token adds to a long context
  std::string text;
};
STOKER_JSON_CONVERSIONS(PrefillAssumed);

/// Adds `metrics.offload` and its finding, if any request had a first token.
void score_offload(const OffloadRecord& record, const Plan& plan, double mean_read_bytes, Score& score);
/// Empty for a run without those figures.
Table offload_table(const Result& result);
/// "recomputing is faster; " or nothing.
std::string offload_warning(const Result& result);

namespace metric {

inline constexpr MetricGroup kOffload{"KV cache: load or recompute",
                                      "Every run with a first token has these."};
inline const ListedMetric kFirstTokenWith{kOffload,
                                          {"offload.first_token_s", "First token", Unit::seconds,
                                           Metric::Role::latency, "", Metric::Scaling::unknown},
                                          "The same requests with storage, and calculated without it"};
inline const ListedMetric kFirstTokenWithout{
    kOffload, {"offload.first_token_without_s", "Without storage", Unit::seconds}};
inline const ListedMetric kSaving{
    kOffload,
    {"offload.saving_s", "Saving", Unit::seconds},
    "Of the mean first token, and as a share of it; below 0 for a loss, and null in a scaled run"};
inline const ListedMetric kSavingShare{kOffload, {"offload.saving_percent", "Saving", Unit::percent}};
inline const ListedMetric kFreed{kOffload,
                                 {"offload.freed_accelerator_s", "Accelerator time freed", Unit::seconds},
                                 "The prefill that storage replaced, over all accelerators"};
inline const ListedMetric kLoadRate{
    kOffload,
    {"offload.load_bytes_per_s", "Loading", Unit::bytes_per_s},
    "The rate at which a request got its context, queueing included, and the rate at which that pays"};
inline const ListedMetric kBreakEvenRate{kOffload,
                                         {"offload.break_even_bytes_per_s", "Break-even", Unit::bytes_per_s}};
inline const ListedMetric kBreakEvenTokens{
    kOffload,
    {"offload.break_even_tokens", "Break-even length"},
    "The context from which loading at that rate pays: 0 for any, and null for none"};
inline const ListedMetric kAssumes{
    kOffload, {"offload.assumes", "Assumes"}, "Where the prefill times come from"};
inline const ListedMetric kPrefill{
    kOffload, {"prefill", "Prefill"}, "`datasize`: the times that a run would assume"};

}  // namespace metric
}  // namespace stoker::kvcache
