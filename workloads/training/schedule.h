#pragma once

#include <optional>
#include <vector>

#include "engine/base/random.h"
#include "engine/run/site.h"
#include "workloads/training/dataset.h"

namespace stoker::training {

/// Some samples of one file.
struct Portion {
  uint64_t file = 0;
  uint64_t first = 0;
  uint64_t samples = 0;
};

/// The order of one epoch: the samples of a group's files, shuffled, in a run for each accelerator.
/// Accelerators count within the group.
class Schedule {
 public:
  enum class Shuffle { off, files, samples };

  /// `files` counts among the group's. Samples past an accelerator's last whole batch are dropped.
  Schedule(const Dataset& dataset, Share files, uint64_t samples_each, Shuffle shuffle, uint64_t seed);

  const Dataset& dataset() const { return dataset_; }
  uint64_t samples_each() const { return samples_each_; }

  /// The sample at a position of the accelerator's run, and those after it in its file.
  Portion at(uint64_t accelerator, uint64_t position) const;
  /// The accelerator's whole run, file by file. Not for shuffled samples.
  std::vector<Portion> portions(uint64_t accelerator) const;

 private:
  uint64_t file_in(uint64_t slot) const {
    return dataset_.group().file(files_.first + (file_order_ ? (*file_order_)(slot) : slot));
  }

  const Dataset& dataset_;
  Share files_;
  uint64_t samples_each_;
  std::optional<Permutation> file_order_;
  std::optional<Permutation> sample_order_;
  std::vector<uint64_t> ends_;  ///< the samples up to each slot's end, only if files differ in that
};

}  // namespace stoker::training
