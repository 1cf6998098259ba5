#pragma once

#include <cstdint>
#include <string>

namespace stoker::kvcache {

inline constexpr const char* kModelFolder = "workloads/kvcache";

struct Model {
  std::string name;
  uint64_t bytes_per_token = 0;
};

/// A built-in model, or the user's own YAML file.
Model load_model(const std::string& name_or_path);

}  // namespace stoker::kvcache
