#pragma once

#include "workloads/common/ownership.h"
#include "workloads/vectordb/engine.h"

namespace stoker::vectordb {

/// Stoker's own indexes, in a folder under --storage-root.
EngineKind native_engine();

Task<Removed> clean_native_index(Session& session, const Claim& claim);

}  // namespace stoker::vectordb
