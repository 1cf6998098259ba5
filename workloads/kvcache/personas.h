#pragma once

#include <vector>

#include "workloads/kvcache/load.h"

namespace stoker::kvcache {

struct KvSettings;

/// The reference's three, and then the user's own. If any has a share, all do, and they add up to 1.
std::vector<Persona> personas_of(const KvSettings& settings);

}  // namespace stoker::kvcache
