#pragma once

#include <cstddef>
#include <functional>

namespace stoker {

/// Calls `visit` for each index below `count`, on enough threads to overlap the waits for files that are
/// not cached. It must not throw.
void visit_side_by_side(size_t count, const std::function<void(size_t)>& visit);

}  // namespace stoker
