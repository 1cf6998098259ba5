#pragma once

#include <string>

#include "engine/record/evidence.h"

namespace stoker::search {

/// Adds a probe's phases, stalls, latencies and power readings after those so far, so that the proof, the
/// drives' health and the watts of a search are assessed like any run's. `name` leads its phases' names.
void append_probe(Evidence& merged, const Evidence& probe, const std::string& name);

}  // namespace stoker::search
