#pragma once

#include <deque>
#include <optional>

#include "engine/base/progress.h"
#include "engine/host/counters.h"
#include "engine/record/evidence.h"
#include "engine/run/lane_group.h"

namespace stoker {

/// Follows one phase from the main loop: shows its progress, and takes the readings around it.
class PhaseWatch {
 public:
  /// `counter` is null where the store has no kernel counters.
  PhaseWatch(const PhaseSpec& spec, Loop& loop, LaneGroup& lane_group, TrafficCounter* counter, bool shown,
             int ranks);

  bool timed() const { return spec_.timed; }
  bool is_stalled() const { return stall_announced_; }
  void show_progress();
  /// The phase up to now.
  Phase finish() const;

 private:
  struct Sample {
    TimePoint at;
    Meter::Totals totals;
    Timeline::Latencies latencies;  ///< since the sample before
  };
  std::string rates_since(const Sample& earlier, const Sample& now) const;
  std::string recent_p99() const;
  void announce_stall(Duration stall);

  PhaseSpec spec_;
  Loop& loop_;
  LaneGroup& lane_group_;
  TrafficCounter* counter_;
  int ranks_;
  TrafficCounter::Snapshot counted_before_;
  double cpu_before_;
  Sample start_;
  std::deque<Sample> recent_;
  std::string p99_;
  std::optional<ProgressLine> line_;
  bool stall_announced_ = false;
};

}  // namespace stoker
