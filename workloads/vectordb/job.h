#pragma once

#include <memory>

#include "engine/run/job.h"
#include "workloads/common/search.h"
#include "workloads/vectordb/engine.h"

// From settings to a job: resolve.cpp, plan.cpp, job.cpp and search.cpp.
namespace stoker::vectordb {

/// A run takes what its settings do not say from the stored index, and refuses those that contradict it.
JobSpec resolve_spec(const Request& request, const VectorSettings& settings, const Site& site,
                     const EngineKind& engine);

/// The part of the plan that no engine changes.
Plan make_plan(const Request& request, const Site& site, const JobSpec& spec);

/// The job of any action, on any engine.
std::unique_ptr<Job> make_job(const Request& request, const VectorSettings& settings, const Site& site,
                              const EngineKind& kind);

std::unique_ptr<search::Strategy> make_search(const Request& request, const search::Planner& planner);

}  // namespace stoker::vectordb
