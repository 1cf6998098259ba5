#pragma once

#include <memory>

#include "engine/base/value.h"
#include "runner/live_run.h"

namespace stoker::live {

/// --listen: serves Prometheus's metrics at the flag's [HOST:]PORT, or refuses. As it goes, it waits briefly
/// for a scraper's next visit, so that the counters' last values are seen.
std::unique_ptr<LiveFeed> serve_metrics(const Value& flag);

}  // namespace stoker::live
