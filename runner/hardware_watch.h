#pragma once

#include <optional>

#include "engine/power/recorder.h"
#include "engine/record/evidence.h"

namespace stoker {

/// Refuses what it can of --power without asking any device: bad sources, and meters' files that cannot be
/// read.
void check_power_flag(const Value& flag);

/// What one rank notes of its hardware around a run: the inventory, drive health, and on rank 0 the power.
class HardwareWatch {
 public:
  /// Throws a Refusal if a power source does not work. On the virtual clock it watches nothing.
  HardwareWatch(const Evidence& planned, int rank, const std::vector<power::Source>& power_sources);

  void finish(RankEvidence& rank, Json& power);

 private:
  Json inventory_;
  Json health_before_;
  std::optional<power::Recorder> recorder_;
};

}  // namespace stoker
