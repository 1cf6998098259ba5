#pragma once

#include "cli/commands/command.h"

// How the commands that read a results tree are told where it is.
namespace stoker {

inline OptionSpec results_dir_option() {
  return {"--results-dir", "-rd", "DIR", "The results tree (default: ./results)", "MLPSTORAGE_RESULTS_DIR"};
}

inline std::string results_dir_of(const Invocation& invocation) {
  return invocation.options["--results-dir"].text_or("results");
}

/// The operands, or without any, the results tree.
inline std::vector<std::string> folders_to_read(const Invocation& invocation) {
  return invocation.operands.empty() ? std::vector{results_dir_of(invocation)} : invocation.operands;
}

}  // namespace stoker
