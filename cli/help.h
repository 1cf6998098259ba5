#pragma once

#include "cli/commands/command.h"
#include "workloads/common/workload.h"

namespace stoker {

std::string general_help();
std::string command_help(const Command& command);
std::string workload_help(const Workload& workload);

}  // namespace stoker
