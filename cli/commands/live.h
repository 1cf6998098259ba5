#pragma once

#include <functional>
#include <vector>

#include "cli/commands/command.h"

namespace stoker {

/// --live and --listen. They belong to a whole command, so no run, rank or suite file has them.
const std::vector<OptionSpec>& live_options();
/// What every workload takes on the command line: common_options() and these.
std::vector<OptionSpec> workload_flags();

/// Takes those flags out of `options`, and calls `work` with the feed that they ask for, or with null.
/// Refuses before that if the file or the port cannot be had.
Outcome with_live_feed(Options& options, bool as_json, const std::function<Outcome(LiveFeed*)>& work);

}  // namespace stoker
