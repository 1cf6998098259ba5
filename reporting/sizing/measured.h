#pragma once

#include "engine/record/verdict.h"
#include "reporting/sizing/design.h"

namespace stoker::sizing {

/// Replaces what the system delivers with what the runs in these folders measured: the highest rates and
/// the newest latency. Returns findings that say which runs were used and which were not.
/// Refuses a folder in which no run measured the storage.
std::vector<Finding> apply_measurements(System& system, const std::vector<std::string>& folders);

}  // namespace stoker::sizing
