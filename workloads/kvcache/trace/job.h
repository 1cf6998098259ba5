#pragma once

#include "engine/run/job.h"
#include "workloads/common/search.h"

namespace stoker::kvcache {
struct KvSettings;
}

namespace stoker::kvcache::trace {

std::unique_ptr<Job> make_job(const Request& request, const Site& site, const KvSettings& settings);
std::unique_ptr<search::Strategy> make_search(const Request& request, const search::Planner& planner);

}  // namespace stoker::kvcache::trace
