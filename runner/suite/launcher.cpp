#include "runner/suite/launcher.h"

#include "runner/clean_hosts.h"

namespace stoker::suite {

Evidence Launcher::plan(const Request& request) { return plan_request(request); }

Result Launcher::run(const Request& request) { return execute(request).result; }

Result Launcher::clean(const Request& request) {
  return clean_planned_folders(request.options, plan(request).plan);
}

}  // namespace stoker::suite
