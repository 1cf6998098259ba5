#pragma once

#include <deque>

#include "workloads/kvcache/trace/server.h"

namespace stoker::kvcache::trace {

/// Streams a trace to one host's copies, each request at its time.
class Replay {
 public:
  /// `span_s` is the timed part's length on the trace's clock.
  Replay(const Spec& spec, Share copies, double span_s, Lane& lane, BlockFiles& files, TraceRecord& record);

  /// Untimed: fills the cache, and reads the first requests.
  Task<void> prepare(LanePool& pool);
  /// Returns once every request is served and every block stored, or soon after the duration.
  Task<void> run(LanePool& pool);

 private:
  struct Queued {
    Arrival arrival;
    uint64_t unserved = 0;  ///< copies
  };

  /// Decides the warm part's requests. Returns those of its blocks that the timed part reads or evicts.
  absl::flat_hash_set<uint64_t> warm_up();
  Task<void> read_batch();
  Task<void> feed();
  Task<void> dispatch(uint64_t copy);

  const Spec& spec_;
  Share copies_;
  double span_s_;
  ServerHost host_;
  std::deque<Server> servers_;

  // While a batch is being read, these three belong to another thread.
  std::optional<Reader> reader_;
  Policy policy_;
  std::optional<TraceRequest> upcoming_;

  std::deque<Queued> queue_;
  uint64_t dropped_ = 0;  ///< from the queue's front
  uint64_t reached_ = 0;  ///< by the earliest copy
  bool ended_ = false;
  WaitList changed_;
  TimePoint start_;
};

}  // namespace stoker::kvcache::trace
