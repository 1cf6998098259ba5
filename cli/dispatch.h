#pragma once

#include "cli/commands/command.h"

namespace stoker {

/// Finds the command or workload that the words name, and runs it.
Outcome dispatch(const std::vector<std::string>& words);

}  // namespace stoker
