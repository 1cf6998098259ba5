#pragma once

#include <functional>

#include "engine/async/loop.h"

namespace stoker {

/// Runs blocking or long work on another thread, and rethrows what it throws. Threads are added as
/// needed, so callers bound how many they start. The work is always awaited, even if the loop is
/// cancelled. On the virtual clock it runs in place and takes no time.
Task<void> offload(Loop& loop, const std::function<void()>& work);

}  // namespace stoker
