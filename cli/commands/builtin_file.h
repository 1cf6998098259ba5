#pragma once

#include <string>

#include "cli/commands/command.h"

namespace stoker {

/// `--print`: the text of configs/<folder>/<name>.yaml. `what` is such as "suite".
Outcome print_builtin(const std::string& folder, const std::string& name, const std::string& what);

}  // namespace stoker
