#pragma once

#include "runner/execute.h"

namespace stoker {

/// Whether the request gets a folder in the results tree.
bool keeps_results(const Request& request, const Environment& environment);

/// Refuses now what would otherwise fail only after the run.
void check_results_dir(const std::string& results_dir);

/// Saves the run in result.run_dir. If that fails, the run becomes an error whose finding says where a
/// copy was put instead.
void save_execution(Execution& execution);

}  // namespace stoker
