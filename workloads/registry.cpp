#include "workloads/registry.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "workloads/checkpoint/checkpoint.h"
#include "workloads/kvcache/workload.h"
#include "workloads/milvus/milvus.h"
#include "workloads/modelload/modelload.h"
#include "workloads/precondition/precondition.h"
#include "workloads/scratch/scratch.h"
#include "workloads/training/workload.h"
#include "workloads/vectordb/workload.h"

namespace stoker {

const std::vector<Workload>& all_workloads() {
  static const std::vector<Workload> workloads = {
      training::workload(),     checkpoint::workload(), vectordb::workload({milvus::engine_kind()}),
      kvcache::workload(),      modelload::workload(),  scratch::workload(),
      precondition::workload(),
  };
  return workloads;
}

const Workload& find_workload(std::string_view name) {
  std::vector<std::string> names;
  for (const Workload& workload : all_workloads()) {
    if (same_name(workload.name, name)) return workload;
    names.push_back(workload.name);
  }
  throw Refusal(fmt::format("unknown workload '{}'.", printable(name)), suggest(name, names));
}

}  // namespace stoker
