#pragma once

#include "engine/run/site.h"
#include "workloads/kvcache/scenario.h"
#include "workloads/kvcache/trace/policy.h"
#include "workloads/kvcache/trace/reader.h"

namespace stoker::kvcache::trace {

enum class Layout { files, slots, buckets };

/// A replay with every default worked out. Counts of blocks are one copy's.
struct Spec {
  ReaderSpec reader;
  TierRules rules;
  Layout layout = Layout::files;
  bool hashed_folders = false;
  bool direct = false;
  bool drops_cache = false;  ///< buffered blocks leave the page cache, as a real cache's size would make them
  bool verify = false;
  uint64_t readers = 1;  ///< for each piece
  uint64_t writers = 1;

  uint64_t block_tokens = 0;
  uint64_t pieces = 1;         ///< of a block: one for each accelerator that has a part of the KV heads
  uint64_t piece_bytes = 0;    ///< after --scale
  uint64_t bucket_blocks = 1;  ///< the most in one file
  double memory_copy_s = 0;    ///< of a block

  uint64_t copies = 1;  ///< over all hosts
  double speed = 1;
  double warm_s = 0;                 ///< on the trace's clock
  std::optional<double> duration_s;  ///< on the real one; without it, the rest of the trace
  Prefill prefill;
  double token_s = 0;

  uint64_t block_bytes() const { return pieces * piece_bytes; }
  /// From one piece to the next in a file of many.
  uint64_t stride() const;
  /// What a block takes of the storage.
  uint64_t footprint() const { return pieces * stride(); }
  /// The most that one request to storage moves.
  uint64_t request_bytes() const;
  /// How many reads, and how many writes, a host has in flight at most, whatever its copies ask.
  uint64_t host_limit() const;
  /// Whether a request at this time of the trace is past the timed part.
  bool is_after_end(double time_s) const { return duration_s && time_s >= warm_s + *duration_s * speed; }
  void limit_storage(uint64_t blocks);
};

/// `block_tokens` is what the reader found.
Spec spec_of(const Request& request, const KvSettings& settings, const Scenario& scenario, uint64_t hosts,
             uint64_t block_tokens);
ReaderSpec reader_spec_of(const KvSettings& settings);

}  // namespace stoker::kvcache::trace
