#pragma once

#include <string>
#include <vector>

#include "engine/base/options.h"

namespace stoker {

/// One workload command, as the command line, a suite or a search asks for it.
struct Request {
  std::string division = "whatif";  ///< closed, open or whatif
  std::string workload;
  std::string model;  ///< a name or a YAML file; empty for the workload's default
  std::string action = "run";
  std::string store = "file";  ///< file, object or null
  Options options;

  bool is_whatif() const { return division == "whatif"; }
  /// The words after `stoker` that make this request.
  std::vector<std::string> arguments() const;
};

/// The flags that every workload takes.
const std::vector<OptionSpec>& common_options();

}  // namespace stoker
