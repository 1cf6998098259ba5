#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "engine/base/progress.h"
#include "engine/run/session.h"

// Long computation: on all cores, off the loops, with progress, and stoppable.
namespace stoker::vectordb {

/// Calls `work(first, end)` for pieces of [0, count) on all cores, and rethrows the first exception.
void parallel_for(uint64_t count, uint64_t piece, const std::function<void(uint64_t, uint64_t)>& work);

/// Reports that so many more units of work are done. It throws Stopped to end the work. Safe from any thread.
using Advance = std::function<void(uint64_t)>;

/// Runs `work` on another thread, under a progress line that is full after `total` units.
Task<void> compute(Session& session, std::string label, uint64_t total,
                   const std::function<void(const Advance&)>& work);

}  // namespace stoker::vectordb
