#pragma once

#include <string>
#include <vector>

#include "runner/execute.h"

namespace stoker {

/// The workloads that can be told to run for a set time.
std::vector<std::string> workloads_of_any_length();

/// One of them on the virtual clock, with `operation_time` for each request to the store.
Execution simulate_for(const std::string& workload, std::chrono::hours length, Duration operation_time);

}  // namespace stoker
