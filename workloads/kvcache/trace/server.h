#pragma once

#include "engine/async/group.h"
#include "engine/async/sync.h"
#include "workloads/kvcache/lane_pool.h"
#include "workloads/kvcache/report/trace.h"
#include "workloads/kvcache/trace/block_files.h"
#include "workloads/kvcache/trace/spec.h"

namespace stoker::kvcache::trace {

/// A request with what the tiers make of it, which is the same for every copy.
struct Arrival {
  double time_s = 0;
  uint64_t input_tokens = 0;
  uint64_t blocks = 0;
  Decision decision;
};

/// What the copies on one host share. They all live on one lane, and lend their transfers to the others.
struct ServerHost {
  ServerHost(const Spec& spec, Lane& lane, BlockFiles& files, TraceRecord& record)
      : spec(spec),
        lane(lane),
        files(files),
        record(record),
        reads(lane.loop(), spec.host_limit()),
        writes(lane.loop(), spec.host_limit()),
        drained(lane.loop()) {}

  TimePoint now() const { return lane.loop().now(); }
  bool is_over() const { return now() >= give_up_at; }

  const Spec& spec;
  Lane& lane;
  BlockFiles& files;
  TraceRecord& record;
  Semaphore reads;
  Semaphore writes;
  WaitList drained;
  uint64_t backlog = 0;  ///< requests and blocks that have arrived and are not done
  uint64_t next_id = 0;
  TimePoint give_up_at = TimePoint::max();
  // Of the current phase:
  LanePool* pool = nullptr;
  TaskGroup* tasks = nullptr;
};

/// One copy of the trace: it carries out the tiers' decisions on storage. A block is read only once it is
/// written, and removed only once it is read, so the counts are the same at any speed.
class Server {
 public:
  Server(ServerHost& host, uint64_t copy);

  /// Takes over a warmed cache, and writes those of its blocks that will be needed.
  void adopt(const std::vector<uint64_t>& held, uint64_t written,
             const absl::flat_hash_set<uint64_t>& needed);
  /// Call it in the trace's order, when the request is due or later.
  void serve(const Arrival& arrival, TimePoint due);
  /// Writes the bucket that is still open.
  void finish();

 private:
  /// The blocks of one Placement.
  struct Stored {
    Stored(Loop& loop, Placement placement, uint64_t first)
        : placement(placement), first(first), changed(loop) {}
    Placement placement;
    uint64_t first;           ///< the number of its first block
    uint64_t live = 0;        ///< blocks that are not evicted
    uint64_t uncomputed = 0;  ///< blocks whose prefill has not ended
    uint64_t readers = 0;
    bool sealed = false;
    bool written = false;
    WaitList changed;
  };
  using StoredPtr = std::shared_ptr<Stored>;
  struct Held {
    StoredPtr stored;
    uint64_t index = 0;
    double computed_s = 0;  ///< on the trace's clock, with perfect storage
  };
  struct Work;

  Held append(uint64_t number, double computed_s);
  void seal();
  void write_if_ready(const StoredPtr& stored);
  bool has_room(const Stored& stored) const;
  uint64_t take_place();
  Task<void> answer(Work work);
  Task<void> read_remaining(Work& work);
  Task<void> write(StoredPtr stored);
  Task<void> write_piece(Placement placement, uint64_t piece, bool& whole);
  Task<void> retire(StoredPtr stored);
  void settle(uint64_t count);

  ServerHost& host_;
  const Spec& spec_;
  uint64_t copy_;
  Semaphore readers_;
  Semaphore writers_;
  absl::flat_hash_map<uint64_t, Held> held_;
  StoredPtr open_;
  uint64_t freed_ = 0;  ///< blocks whose room is free again
  std::map<uint64_t, Stored*> waiting_for_room_;
  std::vector<uint64_t> free_places_;
  uint64_t next_place_ = 0;
};

}  // namespace stoker::kvcache::trace
