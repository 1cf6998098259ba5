#pragma once

#include <string>

#include "engine/base/options.h"

namespace stoker {

OptionSpec results_dir_option();

/// --results-dir, or its default. Refuses an empty one.
std::string results_dir_of(const Options& options);

}  // namespace stoker
