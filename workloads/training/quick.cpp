#include <fmt/core.h>

#include <algorithm>

#include "workloads/training/config.h"
#include "workloads/training/workload.h"

namespace stoker::training {
namespace {

struct QuickModel {
  const char* name;
  /// Files and compute time both shrink by this, which keeps the demand and gives an epoch enough steps.
  double shrink;
};

void add_model(const QuickModel& model, const QuickBudget& budget, std::vector<Request>& requests) {
  Request request{.workload = "training", .model = model.name, .action = "configview"};
  request.options.set("--data-dir", budget.folder).set("--accelerator-type", "b200");
  const Config config = resolve_config(request, {.hosts = {Host{}}});
  const double record_bytes = config.dataset.record_length_bytes / model.shrink;
  const double compute_s = config.step.computation_s / model.shrink;
  const double batch_bytes = record_bytes * static_cast<double>(config.step.batch_size);

  // Writing the data, reading it and removing it must all fit, on storage that keeps up or not.
  const double bytes =
      std::min(0.9 * static_cast<double>(budget.bytes), budget.bytes_per_s * budget.seconds / 4);
  const double steps = std::max(2.0, std::min(bytes / batch_bytes, budget.seconds / 2 / compute_s));
  request.options
      .add("--params",
           fmt::format("dataset.num_files_train={}", static_cast<uint64_t>(steps) * config.step.batch_size))
      .add("--params", fmt::format("dataset.record_length_bytes={:.0f}", record_bytes))
      .add("--params", fmt::format("dataset.record_length_bytes_stdev={:.0f}",
                                   config.dataset.record_length_stdev / model.shrink))
      .add("--params", fmt::format("train.computation_time={}", compute_s))
      .add("--params", "train.epochs=1");
  for (const char* action : {"datagen", "run"}) {
    request.action = action;
    requests.push_back(request);
  }
}

}  // namespace

std::vector<Request> quick_requests(const QuickBudget& budget) {
  QuickBudget half = budget;
  half.bytes /= 2;
  half.seconds /= 2;
  std::vector<Request> requests;
  add_model({"unet3d", 16}, half, requests);
  add_model({"retinanet", 1}, half, requests);
  return requests;
}

}  // namespace stoker::training
