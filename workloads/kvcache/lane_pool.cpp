#include "workloads/kvcache/lane_pool.h"

#include <exception>

#include "engine/base/units.h"

namespace stoker::kvcache {

// Neither wait below ends when a loop is cancelled: a transfer that was sent is always awaited, and a lane
// stays for as long as one may be sent to it.

struct LanePool::Errand {
  Lane& home;
  Slot& slot;
  const LaneWork& work;
  std::exception_ptr& error;

  bool await_ready() const noexcept { return false; }
  void await_suspend(std::coroutine_handle<> sender) {
    slot.lane->loop().post([this, sender] { slot.group->spawn(perform(sender)); });
  }
  void await_resume() const noexcept {}

  Task<void> perform(std::coroutine_handle<> sender) {
    try {
      Task<void> task = work(*slot.lane);
      co_await task;
    } catch (...) {
      error = std::current_exception();
    }
    Loop& loop = home.loop();
    loop.post([&loop, sender] { loop.schedule(sender); });
  }
};

struct LanePool::Park {
  LanePool& pool;
  Slot& slot;

  bool await_ready() const noexcept { return false; }
  bool await_suspend(std::coroutine_handle<> handle) const {
    const std::lock_guard lock(pool.mutex_);
    if (--pool.hosts_left_ > 0) {
      slot.parked = handle;
      return true;
    }
    for (const Slot& other : pool.slots_) {
      if (!other.parked) continue;
      Loop& loop = other.lane->loop();
      loop.post([&loop, parked = other.parked] { loop.schedule(parked); });
    }
    return false;
  }
  void await_resume() const noexcept {}
};

Task<void> LanePool::host(Lane& lane, Task<void> own_work) {
  // On the virtual clock copying takes no time, so there is nothing to lend.
  if (lane.loop().is_virtual()) {
    co_await own_work;
    co_return;
  }
  TaskGroup group(lane.loop());
  group.spawn(work_then_stay(lane, group, std::move(own_work)));
  co_await group.join();
}

Task<void> LanePool::work_then_stay(Lane& lane, TaskGroup& group, Task<void> own_work) {
  Slot& slot = slots_[lane.index()];
  {
    const std::lock_guard lock(mutex_);
    slot.lane = &lane;
    slot.group = &group;
  }
  std::exception_ptr error;
  try {
    co_await own_work;
  } catch (...) {
    error = std::current_exception();
    lane.loop().cancel(error);  // Stops the other lanes' clients, which this lane now waits for.
  }
  const Park park{*this, slot};
  co_await park;
  if (error) std::rethrow_exception(error);
}

LanePool::Slot& LanePool::take_slot(const Lane& home, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  Slot* best = &slots_[home.index()];
  for (Slot& slot : slots_) {
    if (slot.lane != nullptr && slot.bytes < best->bytes) best = &slot;
  }
  best->bytes += bytes;
  return *best;
}

Task<void> LanePool::run(Lane& home, uint64_t bytes, const LaneWork& work) {
  constexpr uint64_t kWorthSending = 256 * kKiB;
  if (bytes < kWorthSending || home.loop().is_virtual()) {
    Task<void> task = work(home);
    co_await task;
    co_return;
  }
  std::exception_ptr error;
  Errand errand{home, take_slot(home, bytes), work, error};
  co_await errand;
  {
    const std::lock_guard lock(mutex_);
    errand.slot.bytes -= bytes;
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace stoker::kvcache
