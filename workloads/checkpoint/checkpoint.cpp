#include "workloads/checkpoint/checkpoint.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/builtin.h"
#include "engine/run/run_flags.h"
#include "workloads/checkpoint/job.h"
#include "workloads/checkpoint/report/report.h"

namespace stoker::checkpoint {
namespace {

std::unique_ptr<Job> plan_job(const Request& request, const Site& site) {
  return std::make_unique<CheckpointJob>(request, site);
}

std::vector<Request> quick_requests(const QuickBudget& budget) {
  constexpr int kCheckpoints = 3;
  Request request{.workload = kWorkloadName, .model = "llama3-8b"};
  const auto full_bytes = static_cast<double>(read_options(request).layout.total_bytes());
  const double bytes = std::min<double>(budget.bytes, budget.bytes_per_s * budget.seconds / 2) / kCheckpoints;
  CheckpointSettings settings;
  settings.folder.set(budget.folder);
  // Two digits read better in the run's title.
  settings.scale.set(std::stod(fmt::format("{:.2g}", std::clamp(0.95 * bytes / full_bytes, 1e-6, 1.0))));
  settings.writes.set(kCheckpoints);
  settings.reads.set(kCheckpoints);
  settings.pause.set(0);
  settings.write_to(request.options);
  return {request};
}

void keep_saving(Request& run, const MixSpan& span) {
  const RunFlags flags(run);
  CheckpointSettings settings;
  settings.read_assignments(flags.params.typed());
  settings.read_flags(run.options);
  if (settings.pause.given()) flags.params.refuse("sets the pause.", "In a mix, use `pause`.");
  settings.pause.set(span.pause_s.value_or(*settings.pause));
  if (!settings.writes.given()) {
    const double saves =
        std::min<double>(span.seconds / std::max(*settings.pause, 0.05) + 1, kMostCheckpoints);
    settings.writes.set(static_cast<uint64_t>(std::nearbyint(saves)));
    if (!settings.reads.given()) settings.reads.set(0);
    if (!settings.keep_last.given()) settings.keep_last.set(1);
  }
  settings.write_to(run.options);
}

}  // namespace

Workload workload() {
  const CheckpointSettings settings;
  return {.name = kWorkloadName,
          .summary = "Save and restore the state of a large language model",
          .models = builtin_names(kModelsFolder),
          .actions = {Action::datasize, Action::run, Action::configview},
          .folder_flag = settings.folder.name(),
          .options = settings.flags(),
          .examples =
              "stoker whatif checkpointing llama3-70b datasize\n"
              "stoker whatif checkpointing llama3-8b run -cf /mnt/nvme --scale 0.01\n"
              "stoker closed checkpointing llama3-8b run -cf /mnt/nvme -rd results -sn lab-1",
          .plan = plan_job,
          .quick = quick_requests,
          .clean = clean_file_set<claimed_checkpoints>,
          .last_for = keep_saving,
          .report = &report(),
          .suite = &suite_support(),
          .pauses = true};
}

}  // namespace stoker::checkpoint
