#include "workloads/training/workload.h"

#include <fmt/core.h>

#include "engine/base/builtin.h"
#include "engine/base/units.h"
#include "engine/run/run_flags.h"
#include "workloads/training/config.h"
#include "workloads/training/report/report.h"

namespace stoker::training {
namespace {

/// `datasize` and `configview` have only a plan.
class SizingJob final : public Job {
 public:
  SizingJob(const Config& config, const Site& site) {
    plan_ = base_plan(config, site);
    plan_.needs.space_bytes = plan_.sizing["total_bytes"].get<uint64_t>();
    plan_.facts = {
        {"Accelerators", fmt::format("up to {} × {}", config.sizing.accelerators, config.accelerator)},
        {"Dataset", fmt::format("{} (rule 3.1.2: {})", plural(config.files, config.dataset.format + " file"),
                                sizing_reason(config.sizing))},
        {"Next", fmt::format("datagen --data-dir DIR --params dataset.num_files_train={}", config.files)}};
  }
};

std::unique_ptr<Job> plan(const Request& request, const Site& site) {
  const Config config = resolve_config(request, site);
  if (request.action == Action::datagen) return plan_datagen(config, site);
  if (request.action == Action::run) return plan_training(request, config, site);
  return std::make_unique<SizingJob>(config, site);
}

/// Epochs that the mix itself gives are kept.
void last_for(Request& run, const MixSpan& /*span*/) {
  TrainingSettings settings;
  settings.read_assignments(RunFlags(run).params.typed());
  if (!settings.epochs.given()) settings.epochs.set(100'000);
  settings.write_to(run.options);
}

}  // namespace

Workload workload() {
  return {
      .name = "training",
      .summary = "Read a dataset as fast as emulated accelerators ask for it",
      .models = builtin_names("workloads/training"),
      .actions = {Action::datasize, Action::datagen, Action::run, Action::search, Action::configview},
      .folder_flag = "--data-dir",
      .options = TrainingSettings().flags(),
      .examples =
          "stoker closed training unet3d datasize -at b200 -ma 2 -cm 256\n"
          "stoker whatif training retinanet datagen -dd /mnt/nvme --params dataset.num_files_train=24000\n"
          "stoker whatif training retinanet run -dd /mnt/nvme -at mi355 -na 2 --params train.epochs=2\n"
          "stoker whatif training retinanet search -dd /mnt/nvme -ma 64\n"
          "stoker whatif training retinanet run null -na 512 --params train.epochs=1",
      .plan = plan,
      .quick = quick_requests,
      .clean = clean_dataset,
      .search = make_search,
      .last_for = last_for,
      .report = &report(),
      .suite = &suite_support(),
      .sized_first = true};
}

}  // namespace stoker::training
