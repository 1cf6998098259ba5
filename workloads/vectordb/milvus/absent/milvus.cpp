#include "workloads/vectordb/milvus/milvus.h"

namespace stoker::milvus {

vectordb::EngineKind engine_kind() {
  const auto refuse = [](const Request&, const vectordb::VectorSettings&, const vectordb::JobSpec&,
                         const Site&) -> std::unique_ptr<vectordb::Engine> {
    throw Refusal("this build of Stoker cannot use Milvus.",
                  "Build it with -DSTOKER_MILVUS=ON, or use --vdb-engine native.");
  };
  return {.make = refuse};
}

void drop_own_collection(const Request& /*request*/, const vectordb::VectorSettings& /*settings*/) {}

}  // namespace stoker::milvus
