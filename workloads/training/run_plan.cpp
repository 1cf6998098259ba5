#include "workloads/training/run_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker::training {
namespace {

/// Each group of ranks reads only its own files, and the barrier holds all to the poorest group's steps.
uint64_t samples_for_each(const Config& config, const Plan& plan) {
  const FolderGroups groups(plan);
  uint64_t least = kToEnd;
  for (int group = 0; group < groups.count(); ++group) {
    uint64_t accelerators = 0;
    for (const int rank : groups.ranks_of_group[group]) accelerators += plan.units[rank];
    const Shard shard{static_cast<uint64_t>(group), static_cast<uint64_t>(groups.count())};
    least = std::min(least, shard.count(config.files) * config.dataset.samples_per_file / accelerators);
  }
  return least;
}

uint64_t count_steps(const Config& config, uint64_t samples_each) {
  const uint64_t possible = samples_each / config.step.batch_size;
  const auto most = config.get_or<int64_t>("train.total_training_steps", -1);
  const uint64_t steps = most > 0 ? std::min<uint64_t>(possible, most) : possible;
  // The first step is not scored.
  if (steps >= 2) return steps;
  const uint64_t needed =
      divide_up(2 * config.step.batch_size * config.accelerators, config.dataset.samples_per_file);
  throw Refusal(fmt::format("{} give {} with batches of {} only {} an epoch, and AU needs at least 2.",
                            plural(config.files, "file"), plural(config.accelerators, "accelerator"),
                            config.step.batch_size, plural(steps, "step")),
                possible >= 2
                    ? "Raise train.total_training_steps."
                    : fmt::format("Use at least {}, or fewer accelerators.", plural(needed, "file")));
}

/// A direct read holds a whole file; their sizes vary, so four deviations of the sum are allowed for.
uint64_t buffer_bytes(const Request& request, const RunPlan& run, const DatasetSpec& dataset) {
  constexpr double kBookkeeping = 4096;
  const auto in_flight = static_cast<double>(run.plan.needs.in_flight);
  const auto samples = static_cast<double>(dataset.samples_per_file);
  const double file_bytes = dataset.record_length_bytes * samples;
  double bytes = in_flight * std::min<double>(file_bytes, Storage::kPieceBytes);
  if (run.mode.direct)
    bytes = in_flight * file_bytes + 4 * std::sqrt(in_flight) * dataset.record_length_stdev * samples;
  return static_cast<uint64_t>(
      std::min(0x1p62, in_flight * kBookkeeping + (request.store == "null" ? 0 : bytes)));
}

std::vector<Fact> describe_run(const Config& config, const RunPlan& run, double file_bytes) {
  const StepProfile& step = config.step;
  const std::string origin = step.origin == "user" ? "the user's own time" : step.origin;
  std::vector<Fact> facts = {
      {"Accelerators", fmt::format("{} × {}: batches of {} in {} ({}{})", config.accelerators,
                                   config.accelerator, step.batch_size, format_seconds(step.computation_s),
                                   origin, step.source.empty() ? "" : "; " + step.source)},
      {"Dataset", fmt::format("{}, {}, in {}", plural(config.files, config.dataset.format + " file"),
                              format_bytes(file_bytes * static_cast<double>(config.files)),
                              join(config.folders[0], ", "))},
      {"Epochs", fmt::format("{} of {}", run.epochs, plural(run.loader.step.steps, "step"))},
      {"Loader",
       fmt::format("{}, {}; up to {} in flight for each accelerator",
                   run.loader.kind == LoaderSpec::Kind::batch ? "batch" : "window",
                   run.mode.direct ? "direct I/O" : "buffered", plural(run.loader.in_flight(), "file"))}};
  if (step.computation_s > 0) {
    const double files_per_s =
        static_cast<double>(config.accelerators * step.batch_size) / step.computation_s;
    facts.push_back({"Demand", fmt::format("{} and {} files/s", format_rate(files_per_s * file_bytes),
                                           format_number(files_per_s))});
  }
  return facts;
}

}  // namespace

RunPlan plan_run(const Request& request, const Config& config, const Dataset& dataset, const Site& site) {
  RunPlan run{.plan = base_plan(config, site), .epochs = config.get<uint64_t>("train.epochs")};
  Plan& plan = run.plan;
  plan.units = place_units(config.accelerators, site, "accelerator");
  run.samples_each = samples_for_each(config, plan);
  const bool o_direct = request.options.has("--o-direct");
  run.mode = {.direct = (o_direct || config.get<bool>("reader.odirect")) && request.store != "object",
              .verify = request.options.has("--verify")};
  run.loader = {
      .kind = o_direct || request.store == "object" ? LoaderSpec::Kind::window : LoaderSpec::Kind::batch,
      .step = {count_steps(config, run.samples_each), config.step.batch_size,
               from_seconds(config.step.computation_s)},
      .workers = config.get<uint64_t>("reader.read_threads"),
      .prefetch_size = config.get<uint64_t>("reader.prefetch_size"),
      .window = config.get_or<uint64_t>("storage.storage_options.prefetch_window", LoaderSpec{}.window)};

  uint64_t on_this_host = 0;
  const FolderGroups groups(plan);
  for (int rank = 0; rank < static_cast<int>(site.hosts.size()); ++rank) {
    if (rank < site.rank && groups.group_of_rank[rank] == groups.group_of_rank[site.rank])
      run.accelerators.first += plan.units[rank];
    if (site.hosts[rank].name == site.hosts[site.rank].name) on_this_host += plan.units[rank];
  }
  run.accelerators.count = plan.units[site.rank];

  const double file_bytes =
      static_cast<double>(dataset.total_bytes(config.files)) / static_cast<double>(config.files);
  const double bytes_each = file_bytes * static_cast<double>(run.loader.step.steps * config.step.batch_size);
  run.host_read_bytes =
      static_cast<uint64_t>(std::min(0x1p62, bytes_each * static_cast<double>(on_this_host)));
  plan.direct = run.mode.direct;
  plan.needs.read_bytes = static_cast<uint64_t>(
      std::min(0x1p63, bytes_each * static_cast<double>(config.accelerators * run.epochs)));
  plan.needs.seconds = static_cast<double>(run.epochs * run.loader.step.steps) * config.step.computation_s;
  plan.needs.in_flight = run.accelerators.count * run.loader.in_flight();
  plan.needs.memory_bytes = buffer_bytes(request, run, config.dataset);
  plan.tunables["num_accelerators"] = config.accelerators;
  plan.tunables["loader"] = run.loader.kind == LoaderSpec::Kind::batch ? "batch" : "window";
  plan.tunables["direct"] = run.mode.direct;
  plan.sizing["steps"] = run.loader.step.steps;
  plan.sizing["batches_ahead"] = run.loader.batches_ahead();
  plan.sizing["bytes_per_sample"] = file_bytes;
  plan.facts = describe_run(config, run, file_bytes);
  return run;
}

}  // namespace stoker::training
