#include "cli/commands/command.h"

namespace stoker {

// Each is defined in the file of its name.
Command doctor_command();
Command quick_command();
Command plan_command();
Command capture_command();
Command profile_command();
Command calibrate_command();
Command init_command();
Command suite_command();
Command mix_command();
Command validate_command();
Command report_command();
Command reportgen_command();
Command compare_command();
Command regress_command();
Command explain_command();
Command runs_list_command();
Command runs_show_command();
Command runs_rm_command();
Command system_collect_command();
Command system_show_command();
Command verify_command();
Command clean_command();
Command completion_command();
Command man_command();
Command version_command();

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = {
      // clang-format off
      doctor_command(),
      quick_command(),
      plan_command(),
      capture_command(),
      profile_command(),
      calibrate_command(),
      init_command(),
      suite_command(),
      mix_command(),
      validate_command(),
      report_command(),
      reportgen_command(),
      compare_command(),
      regress_command(),
      explain_command(),
      runs_list_command(),
      runs_show_command(),
      runs_rm_command(),
      system_collect_command(),
      system_show_command(),
      verify_command(),
      clean_command(),
      completion_command(),
      man_command(),
      version_command(),
      // clang-format on
  };
  return commands;
}

}  // namespace stoker
