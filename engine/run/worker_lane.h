#pragma once

#include <optional>
#include <thread>

#include "engine/async/sync.h"
#include "engine/run/session.h"
#include "engine/storage/backend.h"

namespace stoker {

/// A lane with a thread and a loop of its own. On the virtual clock, all lanes borrow the main loop.
class WorkerLane final : public Lane {
 public:
  /// Each is called on the lane's thread.
  struct Listener {
    std::function<void(const std::exception_ptr&)> failed;
    std::function<void()> arrived;   ///< one party has reached the barrier
    std::function<void()> finished;  ///< the work has ended, well or not
  };

  WorkerLane(int index, int count, Loop& main_loop, Backend& backend, Timeline& timeline,
             const StorageMaker& make_storage, Listener listener);
  ~WorkerLane() override;

  int index() const override { return index_; }
  Share share_of(const Share& units) const override { return units.part(index_, count_); }
  Loop& loop() override { return *loop_; }
  Storage& storage() override { return *storage_; }
  Meter& meter() override { return *meter_; }
  Wait barrier() override;
  TimePoint barrier_opened() const override { return barrier_opened_; }

  // These are called from other threads.
  void start(const LaneWork& work, bool timed);
  void release_barrier();

  /// How long the loop was working during the last work. Read it once that has finished.
  Duration busy_time() const { return busy_; }

 private:
  void equip(const StorageMaker& make_storage, Timeline& timeline);
  Task<void> perform(const LaneWork& work, bool timed);

  int index_;
  int count_;
  Listener listener_;
  std::unique_ptr<Loop> own_loop_;
  Loop* loop_ = nullptr;
  std::optional<Meter> meter_;
  std::unique_ptr<Storage> storage_;
  std::optional<WaitList> at_barrier_;
  TimePoint barrier_opened_{};
  std::optional<Task<void>> work_;
  Duration busy_{};
  bool quit_ = false;
  std::thread thread_;
};

}  // namespace stoker
