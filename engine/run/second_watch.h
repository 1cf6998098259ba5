#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "engine/host/stack_sampler.h"
#include "engine/record/live_second.h"
#include "engine/run/lane_group.h"

namespace stoker {

/// Follows a rank second by second on the real clock: it records the stack, and tells each second to rank 0.
/// The kernel's tables are read on a thread of its own, since the main thread carries the barriers.
class SecondWatch {
 public:
  /// Without a `listener` nothing is told. Only that of rank 0 is called, with the seconds of all ranks.
  SecondWatch(SampledStack stack, LaneGroup& lane_group, Cluster& cluster, SecondListener listener);

  /// Call it as each phase begins, and before the timeline starts. Seconds count from a `cue` that is past.
  void begin_phase(const PhaseSpec& spec, TimePoint cue);
  void end_phase();
  /// Call it about ten times a second.
  void tick(TimePoint now);
  /// Tells what is left, once.
  const Telemetry& finish(TimePoint now);

 private:
  struct PhaseSpan {
    PhaseSpec spec;
    TimePoint from;
    TimePoint to = TimePoint::max();
  };
  void describe_phases(LiveSecond& second, TimePoint from);
  void record(const std::stop_token& stop, TimePoint origin, TimePoint looked);
  void tell_until(int64_t end, TimePoint now);
  StackSampler::Moved moved() const;

  StackSampler sampler_;
  LaneGroup& lane_group_;
  Cluster& cluster_;
  SecondListener listener_;
  std::deque<PhaseSpan> phases_;  ///< those that reach into seconds not yet told
  TimePoint flushed_{};
  int64_t whole_seconds_ = 0;  ///< that had passed when the lanes were last asked to flush
  int64_t told_seconds_ = 0;

  Telemetry telemetry_;
  std::mutex mutex_;  ///< guards the latest readings
  std::vector<GaugeReading> latest_;
  std::jthread thread_;
};

}  // namespace stoker
