#pragma once

#include <coroutine>
#include <mutex>
#include <vector>

#include "engine/async/group.h"
#include "engine/run/session.h"

namespace stoker::kvcache {

/// Lends all lanes of a rank to its clients for one phase. A client's queue and tiers stay on one lane and
/// need no locks, but one client can move more than one core can copy, so its transfers go to any lane.
class LanePool {
 public:
  explicit LanePool(int lanes) : slots_(lanes), hosts_left_(lanes) {}

  /// Every lane calls this once with its own clients' work. It returns when all lanes' work has ended.
  Task<void> host(Lane& lane, Task<void> own_work);

  /// Runs a transfer of that size on the least loaded lane, and resumes at home, errors included.
  Task<void> run(Lane& home, uint64_t bytes, const LaneWork& work);

 private:
  struct Slot {
    Lane* lane = nullptr;  ///< null until it has started
    TaskGroup* group = nullptr;
    std::coroutine_handle<> parked;
    uint64_t bytes = 0;  ///< in flight
  };
  struct Errand;
  struct Park;

  Task<void> work_then_stay(Lane& lane, TaskGroup& group, Task<void> own_work);
  Slot& take_slot(const Lane& home, uint64_t bytes);

  std::mutex mutex_;  ///< guards what follows
  std::vector<Slot> slots_;
  int hosts_left_;
};

}  // namespace stoker::kvcache
