#pragma once

#include <vector>

#include "engine/record/evidence.h"

// What the ranks of a run did together.
namespace stoker {

/// Each lasts from its start until the last rank is done, and has the bytes of all.
std::vector<Phase> merged_phases(const Evidence& evidence);

/// The latency of whatever the workload counts as a request, over the whole series.
Histogram all_requests(const Series& series);

}  // namespace stoker
