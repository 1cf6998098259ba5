#include "workloads/registry.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "reporting/metrics/workload_report.h"

namespace stoker {

// The only list. Each is a folder here, whose namespace has a workload().
#define STOKER_WORKLOADS(ADD) \
  ADD(training)               \
  ADD(checkpoint)             \
  ADD(vectordb)               \
  ADD(kvcache)                \
  ADD(modelload)              \
  ADD(scratch)                \
  ADD(io)                     \
  ADD(replay)                 \
  ADD(precondition)

#define STOKER_DECLARE_WORKLOAD(folder) \
  namespace folder {                    \
  Workload workload();                  \
  }
STOKER_WORKLOADS(STOKER_DECLARE_WORKLOAD)

const std::vector<Workload>& all_workloads() {
#define STOKER_LIST_WORKLOAD(folder) folder::workload(),
  static const std::vector<Workload> workloads = {STOKER_WORKLOADS(STOKER_LIST_WORKLOAD)};
  return workloads;
}

const std::vector<const WorkloadReport*>& workload_reports() {
  static const std::vector<const WorkloadReport*> reports = [] {
    std::vector<const WorkloadReport*> all;
    for (const Workload& workload : all_workloads()) all.push_back(workload.report);
    return all;
  }();
  return reports;
}

const Workload& find_workload(std::string_view name) {
  std::vector<std::string> names;
  for (const Workload& workload : all_workloads()) {
    if (same_name(workload.name, name)) return workload;
    names.push_back(workload.name);
  }
  throw Refusal(fmt::format("unknown workload '{}'.", printable(name)), suggest(name, names));
}

bool is_served(const Request& request) {
  const auto uses_server = find_workload(request.workload).uses_server;
  return uses_server != nullptr && uses_server(request);
}

}  // namespace stoker
