#pragma once

#include "cli/commands/command.h"
#include "workloads/common/workload.h"

namespace stoker {

/// Runs it, --loops times.
Outcome run_request(const Request& request, LiveFeed* live = nullptr);

}  // namespace stoker
