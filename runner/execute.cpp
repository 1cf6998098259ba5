#include "runner/execute.h"

#include <fmt/core.h>

#include "engine/run/run_flags.h"
#include "runner/one_run.h"
#include "runner/planning.h"
#include "runner/probes.h"
#include "runner/search/search.h"
#include "workloads/registry.h"

namespace stoker {
namespace {

void refuse_search_flags(const Request& request) {
  if (request.action != Action::run) return;
  for (const OptionSpec& spec : find_workload(request.workload).options) {
    if (!spec.search_only || !request.options[spec.name]) continue;
    throw Refusal(fmt::format("{} applies only to a search.", spec.name),
                  "Leave it out, or use the action `search`. In a mix, write an SLO.");
  }
}

}  // namespace

Evidence plan_request(const Request& request, const Environment& environment) {
  refuse_search_flags(request);
  check_probe_flag(RunFlags(request).probe.typed());
  return request.action == Action::search ? search::plan_search(request, environment)
                                          : plan_run(request, environment);
}

Execution execute(const Request& request, const Environment& environment) {
  refuse_search_flags(request);
  check_probe_flag(RunFlags(request).probe.typed());
  return request.action == Action::search ? search::execute_search(request, environment)
                                          : execute_run(request, environment);
}

}  // namespace stoker
