#pragma once

#include <vector>

#include "engine/run/request.h"

namespace stoker {

/// A request for each value of its --sweep, in numeric order if all are numbers; or else just the request.
/// Each has the value set, and a --sweep of that value alone, by which reports know it. Throws a Refusal.
std::vector<Request> sweep_points(const Request& request);

}  // namespace stoker
