#pragma once

#include "engine/async/loop.h"

// Ways for tasks of one loop to wait for each other. Every wait throws Stopped if the loop is cancelled.
namespace stoker {

/// A condition variable: `while (!ready) co_await changed.wait();`. Wakes in order of arrival.
class WaitList {
 public:
  explicit WaitList(Loop& loop) : loop_(loop) {}
  WaitList(const WaitList&) = delete;

  Wait wait() { return {loop_, &waiting_, Wait::kNoDeadline}; }
  Wait wait_until(TimePoint deadline) { return {loop_, &waiting_, deadline}; }

  /// Returns whether anyone was waiting.
  bool wake_one() {
    Wait* const first = waiting_.first();
    if (first != nullptr) loop_.schedule(first->detach());
    return first != nullptr;
  }
  void wake_all() {
    while (wake_one()) {
    }
  }

 private:
  Loop& loop_;
  Chain<Wait> waiting_;
};

/// Admits a bounded number at once, first come first served.
class Semaphore {
 public:
  Semaphore(Loop& loop, uint64_t permits) : freed_(loop), permits_(permits) {}

  Task<void> acquire() {
    if (permits_ > 0) {
      --permits_;
      co_return;
    }
    co_await freed_.wait();
  }
  void release() {
    if (!freed_.wake_one()) ++permits_;
  }

 private:
  WaitList freed_;
  uint64_t permits_;
};

}  // namespace stoker
