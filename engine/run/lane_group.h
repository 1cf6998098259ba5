#pragma once

#include <atomic>
#include <vector>

#include "engine/run/worker_lane.h"

namespace stoker {

/// All lanes of a rank, and their barrier. Used from the main loop unless said otherwise.
class LaneGroup {
 public:
  /// `failed` is called from any thread.
  LaneGroup(int lanes, Loop& main_loop, Backend& backend, Cluster& cluster, const StorageMaker& make_storage,
            std::function<void(const std::exception_ptr&)> failed);

  int size() const { return static_cast<int>(lanes_.size()); }
  Timeline& timeline() { return timeline_; }

  /// Waits for every lane, even if cancelled. Errors go to `failed`, not to the caller.
  Task<void> run(const PhaseSpec& spec, const LaneWork& work);

  /// Has each lane hand the timeline what it has counted, soon. For the real clock.
  void flush_meters();
  void cancel();
  void recover();

  Meter::Totals totals() const;
  std::optional<std::string> stuck_since(TimePoint moment) const;
  // Only while no lane works:
  Duration busiest_time() const;
  std::map<std::string, Histogram> latencies() const;

 private:
  struct AllFinished;
  void party_arrived();
  void lane_finished();
  void release_barrier();
  Task<void> relay_barriers(bool timed);
  Task<void> await_lanes();

  Loop& main_loop_;
  Cluster& cluster_;
  Timeline timeline_;
  uint64_t parties_ = 0;
  std::atomic<uint64_t> arrived_ = 0;
  bool barrier_filled_ = false;
  Histogram waits_for_ranks_;
  WaitList changed_;
  int working_ = 0;
  std::coroutine_handle<> awaiting_lanes_;
  std::vector<std::unique_ptr<WorkerLane>> lanes_;
};

}  // namespace stoker
