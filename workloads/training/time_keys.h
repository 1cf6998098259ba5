#pragma once

#include <array>

#include "accelerators/time_law.h"
#include "workloads/training/keys.h"

// DLIO's times may be distributions. Here the key itself always holds the mean, and the rest of its
// distribution stands beside it: `train.computation_time.type` is kept as `train.computation_time_type`.
namespace stoker::training {

inline constexpr std::array<const char*, 3> kTimeKeys = {"train.computation_time", "reader.preprocess_time",
                                                         "evaluation.eval_time"};
inline constexpr std::array<const char*, 6> kTimeFigures = {"stdev", "min", "max", "shape", "scale", "lam"};

/// Refuses a distribution that lacks one of its figures. Without the key, the time is 0.
TimeLaw read_time_law(const KeyValues& keys, const std::string& key);

/// Sets each time that is given as a distribution to its mean.
void settle_times(KeyValues& keys);

}  // namespace stoker::training
