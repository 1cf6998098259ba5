#pragma once

#include "engine/run/site.h"
#include "workloads/vectordb/settings.h"

namespace stoker::vectordb {

/// The part of the plan that no engine changes.
Plan make_plan(const Request& request, const Site& site, const Settings& settings);

}  // namespace stoker::vectordb
