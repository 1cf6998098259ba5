#include "engine/base/builtin.h"

#include <fmt/core.h>

#include "engine/base/files.h"
#include "engine/base/text.h"

namespace stoker {

std::vector<std::string> builtin_names(std::string_view folder) {
  constexpr std::string_view kExtension = ".yaml";
  std::vector<std::string> names;
  for (const BuiltinFile& file : builtin_configs()) {
    if (parent_path(file.path) != folder || !file.path.ends_with(kExtension)) continue;
    names.push_back(file_name(file.path.substr(0, file.path.size() - kExtension.size())));
  }
  return names;
}

std::optional<BuiltinFile> find_builtin(std::string_view folder, std::string_view name) {
  const std::string wanted = fmt::format("{}/{}.yaml", folder, name);
  for (const BuiltinFile& file : builtin_configs()) {
    if (same_name(file.path, wanted)) return file;
  }
  return std::nullopt;
}

}  // namespace stoker
