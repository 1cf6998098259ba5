#pragma once

#include "workloads/common/workload.h"
#include "workloads/vectordb/engine.h"

namespace stoker::vectordb {

/// Vector search with the native engine and the given others. Call it once.
Workload workload(EngineKinds other_engines = {});

}  // namespace stoker::vectordb
