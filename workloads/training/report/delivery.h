#pragma once

#include <optional>
#include <vector>

#include "engine/record/evidence.h"

// What the storage delivered. AU's clock starts after the first step, when a loader has already read ahead,
// so in a short epoch AU and the rates that follow from it say little of the storage. These count from the
// start.
namespace stoker::training {

/// Of one epoch or evaluation, from its start until its last read had finished.
struct Delivery {
  double bytes_per_s = 0;
  double samples_per_s = 0;
  size_t phase = 0;  ///< its place among a rank's phases
};

enum class PassKind { epoch, evaluation };

/// Empty for evidence from before reads were timed. Reads that took no time have an infinite rate.
std::vector<Delivery> deliveries_of(const Evidence& evidence, PassKind kind, double batch_size);

/// The most bytes a second that the loaders could read if none of their readers ever rested (Little's law).
/// It is too high if they share a bottleneck and were not all at work.
std::optional<double> most_loaders_can_read(const Evidence& evidence, double read_bytes);

/// The key in a plan's sizing of how many operations one read may be at once.
inline constexpr const char* kRangesAtOnce = "ranges_at_once";
/// The most files or row groups that one accelerator reads at once.
double reads_in_flight_each(const Plan& plan);

}  // namespace stoker::training
