#pragma once

#include <memory>

#include "engine/run/job.h"
#include "workloads/vectordb/engine.h"

namespace stoker::vectordb {

/// The job of any action, on any engine.
std::unique_ptr<Job> make_job(const Request& request, const Site& site, const EngineKind& kind);

}  // namespace stoker::vectordb
