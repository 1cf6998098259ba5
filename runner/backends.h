#pragma once

#include "engine/run/site.h"
#include "engine/storage/backend.h"

namespace stoker {

/// `store` is file, object or null. Throws a Refusal if it cannot be used.
std::unique_ptr<Backend> make_backend(const std::string& store, const BackendConfig& config);

/// Site::examine.
void examine(const std::string& store, const std::string& folder, const Examination& look);

/// A small object, outside any job; nothing if it is not there.
std::optional<std::string> peek(const std::string& store, const std::string& path);

}  // namespace stoker
