#pragma once

#include "cli/commands/command.h"
#include "workloads/common/workload.h"

namespace stoker {

/// One screen: the commands, by the job that they are for.
std::string general_help();
/// A line for each workload and command, and examples.
std::string full_help();
std::string command_help(const Command& command);
std::string workload_help(const Workload& workload);

}  // namespace stoker
