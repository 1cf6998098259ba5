#pragma once

#include <memory>

#include "engine/run/job.h"
#include "workloads/common/search.h"

namespace stoker::io {

std::unique_ptr<Job> plan_job(const Request& request, const Site& site);
std::unique_ptr<search::Strategy> plan_search(const Request& request, const search::Planner& planner);

/// The most requests in flight on a host, unless --max-depth says otherwise.
uint64_t usual_max_depth(uint64_t block_bytes);

}  // namespace stoker::io
