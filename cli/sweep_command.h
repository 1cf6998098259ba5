#pragma once

#include "cli/workload_command.h"

namespace stoker {

/// Plans every value of the request's --sweep, then runs each, and gives one table.
Outcome run_sweep(const Request& request, LiveFeed* live);

}  // namespace stoker
