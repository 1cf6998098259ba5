#include "cli/commands/command.h"

namespace stoker {

// Each is defined in the file of its name.
Command plan_command();
Command version_command();

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = {
      plan_command(),
      version_command(),
  };
  return commands;
}

}  // namespace stoker
