#pragma once

#include "workloads/vectordb/engine.h"

namespace stoker::milvus {

/// `--vdb-engine milvus`: a server that stores and searches the vectors.
vectordb::EngineKind engine_kind();

/// Drops the request's collection. Refuses one that Stoker did not make.
void drop_own_collection(const Request& request, const vectordb::VectorSettings& settings);

}  // namespace stoker::milvus
