#pragma once

#include <string>

#include "engine/base/files.h"

namespace stoker {

/// A parent for a TemporaryFolder where fsync is free, for tests that save many runs.
inline std::string memory_folder() { return is_folder("/dev/shm") ? "/dev/shm" : ""; }

}  // namespace stoker
