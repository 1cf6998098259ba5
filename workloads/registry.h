#pragma once

#include <string_view>
#include <vector>

#include "workloads/common/workload.h"

namespace stoker {

/// In the order that --help lists them and `stoker quick` runs them.
const std::vector<Workload>& all_workloads();

/// Refuses an unknown name, with the nearest.
const Workload& find_workload(std::string_view name);

/// Whether a server keeps the request's data.
bool is_served(const Request& request);

}  // namespace stoker
