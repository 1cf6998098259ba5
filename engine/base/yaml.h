#pragma once

#include <string>
#include <string_view>

#include "engine/base/json_fwd.h"
#include "engine/base/value.h"

// The one way in for every YAML file that users type. It accepts a byte order mark, UTF-16 and CRLF,
// and refuses a repeated key, a second document, and more than 4 MiB, 32 levels or 100,000 values.
namespace stoker {

/// `source` names the text in errors.
Value parse_yaml(std::string_view text, const std::string& source);
Value read_yaml_file(const std::string& path);

/// configs/<folder>/<name>.yaml from the binary, or the user's own file if `name` is a path to one.
/// Refuses an unknown name as "unknown <what>", with the nearest.
Value load_config(std::string_view folder, const std::string& name, std::string_view what);

std::string dump_yaml(const Json& json);

}  // namespace stoker
