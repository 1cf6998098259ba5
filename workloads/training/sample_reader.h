#pragma once

#include "engine/base/random.h"
#include "engine/run/lane.h"
#include "workloads/training/dataset.h"

namespace stoker::training {

/// The order of one epoch: the samples of a group's files, shuffled, in a run for each accelerator.
struct Schedule {
  const Dataset* dataset = nullptr;
  std::optional<Permutation> shuffle;
  uint64_t samples_each = 0;  ///< dealt to each accelerator; those past its last whole batch are dropped

  /// `accelerator` counts within the group.
  uint64_t file_at(uint64_t accelerator, uint64_t position) const {
    const uint64_t dealt = accelerator * samples_each + position;
    return dataset->group().file((shuffle ? (*shuffle)(dealt) : dealt) / dataset->spec().samples_per_file);
  }
};

struct ReadMode {
  bool direct = false;
  bool verify = false;
};

/// Reads one accelerator's samples as the reference does: open, the whole file, close.
class SampleReader {
 public:
  SampleReader(Lane& lane, const Schedule& schedule, uint64_t accelerator, ReadMode mode)
      : lane_(lane),
        schedule_(schedule),
        accelerator_(accelerator),
        mode_(mode),
        latency_(lane.meter().histogram("sample_read")) {}

  Loop& loop() { return lane_.loop(); }
  /// Reads `count` samples one after another, from a position of the accelerator's run.
  Task<void> read(uint64_t position, uint64_t count = 1);

 private:
  Lane& lane_;
  const Schedule& schedule_;
  uint64_t accelerator_;
  ReadMode mode_;
  Histogram& latency_;
};

}  // namespace stoker::training
