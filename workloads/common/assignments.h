#pragma once

#include <vector>

#include "engine/base/value.h"

namespace stoker {

/// The KEY=VALUE words of --params, each as a scalar whose name is its key.
/// Hydra's spelling, ++workload.reader.read_threads=8, works too.
std::vector<Value> read_assignments(const Value& words);

}  // namespace stoker
