#pragma once

#include <cstdint>
#include <functional>

#include "engine/storage/backend.h"
#include "tests/support/support.h"

namespace stoker {

/// Real files on the virtual clock. The modelled store keeps nothing, so there no job reads a claim, resumes,
/// or builds a real index. `before_each` is called as an operation starts, and throws to fail it.
std::unique_ptr<Backend> make_kept_files_backend(std::function<void()> before_each);

/// From one operation that is made to fail to the next. An unoptimised build fails about eight of a job's
/// operations, and the optimised one fails them all.
inline uint64_t failure_stride(uint64_t operations) { return kIsOptimised ? 1 : operations / 8 + 1; }

}  // namespace stoker
