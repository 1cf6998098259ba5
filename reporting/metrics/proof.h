#pragma once

#include "engine/record/evidence.h"

// Whether a run measured the storage: not this host's cache, and not this host's processors.
namespace stoker {

/// `metrics.proof`. Adds the finding `cache_served`, or `cache_unknown` if it cannot be told.
Json assess_cache(const Evidence& evidence, std::vector<Finding>& findings);

/// `metrics.client`. Adds the finding `client_limited`, unless storage met the whole demand.
Json assess_client(const Evidence& evidence, bool demand_met, std::vector<Finding>& findings);

/// Whether the finding says that the number in these metrics may not be the storage's.
bool voids_number(const Finding& finding, const Json& metrics);

}  // namespace stoker
