#pragma once

#include <deque>

#include "workloads/kvcache/trace/source.h"

namespace stoker::kvcache::trace {

struct TraceRequest {
  double time_s = 0;  ///< from the first request
  uint64_t input_tokens = 0;
  uint64_t output_tokens = 0;
  std::vector<uint64_t> keys;  ///< of the server's blocks; each stands for its whole prefix
};

struct ReaderSpec {
  SourceSpec source;
  std::optional<uint64_t> block_tokens;  ///< the server's, if not the trace's own
  bool partial_blocks = false;
  bool keep_bursts = false;
};

/// A trace's requests in order of time, as a server's cache sees them.
class Reader {
 public:
  explicit Reader(const ReaderSpec& spec);

  std::optional<TraceRequest> next();
  const std::string& format() const { return source_->format; }
  uint64_t block_tokens() const { return block_tokens_; }
  /// How many requests so far shared their timestamp with the one before.
  uint64_t bunched() const { return bunched_; }

 private:
  void read_burst();
  std::vector<uint64_t> keys_of(const RecordedRequest& request) const;

  const ReaderSpec spec_;
  std::unique_ptr<Source> source_;
  uint64_t block_tokens_;
  std::deque<RecordedRequest> burst_;
  std::optional<RecordedRequest> after_burst_;
  double origin_s_ = 0;
  uint64_t bunched_ = 0;
};

}  // namespace stoker::kvcache::trace
