#include "workloads/training/report/evidence.h"

#include <algorithm>
#include <cmath>

#include "engine/base/units.h"

namespace stoker::training {

STOKER_JSON_FIELDS(ReadsAtDepth, reads, depths, bytes, seconds, squared_seconds)
STOKER_JSON_FIELDS(RunEvidence, epochs, evaluations, checkpoints, by_depth)
STOKER_JSON_FIELDS(DatasetSizing, accelerators, batch_size, samples_per_file, record_length_bytes,
                   client_memory_bytes)

uint64_t DatasetSizing::files_for_steps() const {
  return divide_up(kLeastSteps * batch_size * accelerators, std::max<uint64_t>(samples_per_file, 1));
}

uint64_t DatasetSizing::files_for_memory() const {
  const double samples = std::clamp(
      std::ceil(kMemoryMultiple * client_memory_bytes / std::max(record_length_bytes, 1.0)), 0.0, 1e18);
  return divide_up(static_cast<uint64_t>(samples), std::max<uint64_t>(samples_per_file, 1));
}

uint64_t DatasetSizing::files() const { return std::max(files_for_steps(), files_for_memory()); }

}  // namespace stoker::training
