#include "workloads/kvcache/workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/builtin.h"
#include "engine/base/units.h"
#include "workloads/kvcache/cache_folder.h"
#include "workloads/kvcache/job.h"
#include "workloads/kvcache/model.h"
#include "workloads/kvcache/report/report.h"
#include "workloads/kvcache/search.h"
#include "workloads/kvcache/settings.h"

namespace stoker::kvcache {
namespace {

/// Option 1, shrunk until some hundreds of requests finish and those in progress fit the space.
std::vector<Request> quick_requests(const QuickBudget& budget) {
  constexpr double kMovedByManyRequests = 2000.0 * kGiB;
  constexpr double kHeldByAllWorkers = 256.0 * kGiB;
  const double fitting = std::min(budget.bytes_per_s * budget.seconds / kMovedByManyRequests,
                                  static_cast<double>(budget.bytes) / kHeldByAllWorkers);
  // Few, round steps, so that quick runs of one system mostly compare.
  KvSettings settings;
  for (const double scale : {0.01, 1e-3, 1e-4, 1e-5}) {
    settings.scale.set(scale);
    if (scale <= fitting) break;
  }
  settings.cache_dir.set(budget.folder);
  settings.option.set(1);
  settings.trials.set(1);
  settings.duration.set(parse_number(fmt::format("{:g}", budget.seconds)).value_or(budget.seconds));
  settings.capacity_gib.set(static_cast<double>(budget.bytes) / kGiB);
  Request request{.workload = kWorkloadName};
  settings.write_to(request.options);
  return {request};
}

/// One trial of one option.
void last_for_mix(Request& run, const MixSpan& span) {
  KvSettings settings;
  settings.duration.set(span.ample_s());
  settings.trials.set(1);
  if (!KvSettings(run).option.given()) settings.option.set(1);
  settings.write_to(run.options);
}

}  // namespace

Workload workload() {
  return {.name = kWorkloadName,
          .summary = "LLM conversations whose context spills from GPU and memory to storage",
          .models = builtin_names(kModelFolder),
          .actions = {Action::datasize, Action::run, Action::search, Action::configview},
          .folder_flag = KvSettings().cache_dir.name(),
          .options = KvSettings().flags(),
          .examples =
              "stoker closed kvcache run --cache-dir /mnt/nvme/kv -rd results -sn lab-1\n"
              "stoker whatif kvcache run --cache-dir /mnt/nvme/kv --option 1 --trials 1 --duration 30 "
              "--scale 0.01\n"
              "stoker whatif kvcache qwen3-32b run --cache-dir /mnt/nvme/kv --mode serving --num-users 50\n"
              "stoker whatif kvcache search --cache-dir /mnt/nvme/kv --max-p99 500ms\n"
              "stoker whatif kvcache run --cache-dir /mnt/nvme/kv --mode returning",
          .plan = make_job,
          .quick = quick_requests,
          .clean = remove_claimed,
          .search = make_search,
          .last_for = last_for_mix,
          .report = &report(),
          .suite = &suite_support(),
          .removes_its_data = true};
}

}  // namespace stoker::kvcache
