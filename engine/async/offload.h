#pragma once

#include <functional>

#include "engine/async/loop.h"

namespace stoker {

/// Runs blocking or long work on another thread, and rethrows what it throws. Threads are added as
/// needed, so callers bound how many they start. The work is always awaited, even if the loop is
/// cancelled. On the virtual clock it runs in place and takes no time.
Task<void> offload(Loop& loop, const std::function<void()>& work);

/// Starts the job on one of the same threads, and does not wait for it. It must not throw.
void run_in_background(std::function<void()> job);

}  // namespace stoker
