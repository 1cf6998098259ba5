#pragma once

#include <cstdint>

namespace stoker {

/// Tells the folder that a run wrote from any other, and whether a later run has changed it. A claim holds
/// it.
struct FolderMark {
  uint64_t identity = 0;    ///< random, and kept for as long as the folder is claimed
  uint32_t rebuilds = 0;    ///< how many runs have removed or replaced its files
  uint32_t overwrites = 0;  ///< how many have written into them in place

  bool operator==(const FolderMark&) const = default;
};

}  // namespace stoker
