// How a suite rehearses this workload, and hands it over to mlpstorage.
#include "workloads/common/suite_support.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "reporting/text/figures.h"
#include "workloads/common/official_script.h"
#include "workloads/kvcache/settings.h"
#include "workloads/kvcache/workload.h"

namespace stoker::kvcache {
namespace {

void shrink_cache(Request& request, uint64_t /*slots*/) {
  KvSettings small;
  small.scale.set(1e-4);
  small.duration.set(1);
  small.trials.set(1);
  small.option_delay.set(0);
  small.capacity_gib.set(1);
  small.write_to(request.options);
}

void write_cache(const OfficialRun& run, OfficialScript& script) {
  const auto& folders = run.plan.folders;
  if (std::ranges::count(folders, folders[0]) != std::ssize(folders))
    throw Refusal("mlpstorage takes one --cache-dir for all hosts.", "Name one path, without {host}.");
  ShellWords words = {"kvcache",         "run",
                      "--cache-dir",     script.enter_folder(folders[0][0], run.request),
                      "--num-processes", std::to_string(count_at(run.plan.tunables, "clients"))};
  if (const ShellWords names = run.host_names(); !names.empty()) {
    script.comment(fmt::format("Every host must see {} (rule 6.3.3.4).", script.results_dir()));
    words = words + ShellWords{"--hosts"} + names;
  }
  script.command(words, run.request);
}

}  // namespace

const SuiteSupport& suite_support() {
  static const SuiteSupport support = {.shrink = shrink_cache, .write_official = write_cache};
  return support;
}

}  // namespace stoker::kvcache
