#include "runner/suite/launcher.h"

#include <utility>

#include "engine/run/run_flags.h"
#include "runner/clean_hosts.h"
#include "runner/hardware_watch.h"
#include "runner/launcher.h"
#include "runner/mix/conductor.h"

namespace stoker::suite {

Evidence Launcher::plan(const Request& request) {
  // These refuse what the step itself would, as far as that takes no other host and no device.
  if (needs_launch(request)) {
    launch_spec_of(request.options, {});
  } else {
    check_power_flag(RunFlags(request).power.typed());
  }
  return plan_request(request);
}

Result Launcher::run(const Request& request) {
  // The runs of a set have one plan, which is worth reading once.
  Request unlabelled = request;
  unlabelled.options.erase(RunFlags().label.name());
  const bool is_new = std::exchange(last_announced_, unlabelled.arguments()) != unlabelled.arguments();
  return execute(request, {.announce = is_new, .live = live_}).result;
}

Result Launcher::run_mix(const mix::Mix& mix) { return execute_mix(mix, live_).result; }

Result Launcher::clean(const Request& request) { return clean_planned_folders(request, plan(request).plan); }

}  // namespace stoker::suite
