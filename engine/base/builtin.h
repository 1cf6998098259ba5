#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

/// A file that is built into the binary.
struct BuiltinFile {
  std::string_view path;  ///< such as "workloads/training/unet3d.yaml"
  std::string_view text;
};

/// Everything under configs/.
std::span<const BuiltinFile> builtin_configs();

/// The YAML files directly in one folder of configs/, without their extension.
std::vector<std::string> builtin_names(std::string_view folder);

/// configs/<folder>/<name>.yaml, with the name in any letter case.
std::optional<BuiltinFile> find_builtin(std::string_view folder, std::string_view name);

}  // namespace stoker
