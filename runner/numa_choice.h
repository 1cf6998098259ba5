#pragma once

#include <optional>

#include "engine/record/evidence.h"
#include "engine/run/request.h"

namespace stoker {

/// The node that --numa binds this rank to, if any. Throws a Refusal for one that this host lacks.
std::optional<int> choose_numa_node(const Request& request, const Evidence& planned, int rank);

}  // namespace stoker
