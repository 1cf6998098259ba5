#pragma once

#include <functional>
#include <string>

#include "engine/base/options.h"

namespace stoker {

/// If the flag was given, writes what `render` returns to the file that it names, all at once and as valid
/// UTF-8. Refuses a path that holds anything but a file.
void write_report_file(const Value& flag, const std::function<std::string()>& render);

}  // namespace stoker
