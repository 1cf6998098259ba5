#pragma once

#include <functional>

#include "engine/storage/backend.h"

namespace stoker {

/// Real files on the virtual clock. The modelled store keeps nothing, so there no job reads a claim, resumes,
/// or builds a real index. `before_each` is called as an operation starts, and throws to fail it.
std::unique_ptr<Backend> make_kept_files_backend(std::function<void()> before_each);

}  // namespace stoker
