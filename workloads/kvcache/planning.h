#pragma once

#include "engine/run/site.h"
#include "workloads/kvcache/settings.h"

namespace stoker::kvcache {

/// Places the clients, and sizes what they will ask for.
Plan make_plan(const Request& request, const Site& site, const Settings& settings);

}  // namespace stoker::kvcache
