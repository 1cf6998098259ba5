#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/base/json.h"
#include "engine/record/epoch_times.h"

namespace stoker::training {

/// Sums over the reads that had about as many others beside them. They tell a latency from a full link.
struct ReadsAtDepth {
  double reads = 0;
  double depths = 0;  ///< the rank's busy readers
  double bytes = 0;
  double seconds = 0;
  double squared_seconds = 0;

  void add(const ReadsAtDepth& other) {
    reads += other.reads;
    depths += other.depths;
    bytes += other.bytes;
    seconds += other.seconds;
    squared_seconds += other.squared_seconds;
  }
};
STOKER_JSON_CONVERSIONS(ReadsAtDepth);

/// RankEvidence::workload of a training run.
struct RunEvidence {
  std::vector<std::vector<EpochTimes>> epochs;       ///< for each epoch, for each of the rank's accelerators
  std::vector<std::vector<EpochTimes>> evaluations;  ///< likewise
  Json checkpoints;                                  ///< a CheckpointEvidence, or null
  std::vector<ReadsAtDepth> by_depth;                ///< of all epochs, if whole files were read
};
STOKER_JSON_CONVERSIONS(RunEvidence);

/// Rule 3.1.2. The plan and the validator both size a dataset with this.
struct DatasetSizing {
  static constexpr uint64_t kLeastSteps = 500;
  static constexpr uint64_t kMemoryMultiple = 5;

  uint64_t accelerators = 1;
  uint64_t batch_size = 1;
  uint64_t samples_per_file = 1;
  double record_length_bytes = 1;
  double client_memory_bytes = 0;  ///< of all hosts together

  uint64_t files_for_steps() const;
  uint64_t files_for_memory() const;
  uint64_t files() const;
};
STOKER_JSON_CONVERSIONS(DatasetSizing);

}  // namespace stoker::training
