#pragma once

#include "workloads/modelload/tensors.h"

namespace stoker::modelload {

/// A user's own model.
struct OwnWeights {
  std::vector<Shard> shards;
  uint64_t bytes = 0;
  uint64_t tensors = 0;
  uint64_t digest = 0;  ///< of the layout, which is all that storage sees
};

/// Reads the headers of the files that the folder's index names, or else of all its safetensors files.
/// Refuses a file whose header does not account for exactly its bytes.
OwnWeights read_safetensors(const std::string& folder);

}  // namespace stoker::modelload
