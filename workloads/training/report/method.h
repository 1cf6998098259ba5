#pragma once

#include <vector>

namespace stoker {
struct MethodChange;
}

namespace stoker::training {

/// The `loader` among the tunables of a run that read objects as s3dlio does.
inline constexpr const char* kSlidingWindow = "sliding window";

std::vector<MethodChange> method_changes();

}  // namespace stoker::training
