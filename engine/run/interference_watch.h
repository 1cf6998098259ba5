#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "engine/base/time.h"
#include "engine/host/contention.h"
#include "engine/record/interference.h"

namespace stoker {

/// Sees what keeps the process from running. Its thread only sleeps and does no I/O, so when that wakes late,
/// the storage cannot be the cause. For the real clock only.
class InterferenceWatch {
 public:
  InterferenceWatch();
  InterferenceWatch(const InterferenceWatch&) = delete;
  ~InterferenceWatch();

  /// Call both outside the time that is measured: they read files of the kernel.
  void begin_phase();
  /// Pauses count from `due`, which is earlier than `started` if the phase began late.
  Interference end_phase(TimePoint due, TimePoint started, Duration length);

  /// The moment since which the process has run for `span`, pauses aside.
  TimePoint running_for(Duration span, TimePoint now) const;

 private:
  struct Pause {
    TimePoint from;
    TimePoint to;
  };
  void beat();
  /// With the lock held. After a pause, any thread may be the first to run again.
  void note_delay(TimePoint now) const;

  Contention before_;
  uint64_t written_until_last_phase_ = 0;

  mutable std::mutex mutex_;  ///< guards what follows
  std::condition_variable ended_;
  bool ending_ = false;
  int64_t thread_id_ = 0;
  mutable TimePoint due_;
  mutable std::deque<Pause> pauses_;
  mutable Duration late_{};
  mutable Duration longest_delay_{};
  std::thread thread_;
};

}  // namespace stoker
