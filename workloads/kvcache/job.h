#pragma once

#include <memory>

#include "engine/run/job.h"

namespace stoker::kvcache {

/// Every action has the same plan; only `run` goes on to use it.
std::unique_ptr<Job> make_job(const Request& request, const Site& site);

}  // namespace stoker::kvcache
