#include "workloads/training/run_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/training/pass_plan.h"
#include "workloads/training/report/client_profile.h"
#include "workloads/training/report/delivery.h"

namespace stoker::training {
namespace {

/// A direct read holds all its bytes; their number varies, so four deviations of the sum are allowed for.
uint64_t buffer_bytes(const Request& request, const RunPlan& run, const PassPlan& pass,
                      const DatasetSpec& dataset) {
  constexpr double kBookkeeping = 4096;
  const LoaderSpec& loader = pass.loader;
  const auto in_flight = static_cast<double>(run.accelerators.count * loader.in_flight());
  const bool fetches_many =
      loader.kind == LoaderSpec::Kind::row_group || loader.kind == LoaderSpec::Kind::file_window;
  double read_bytes = pass.bytes_per_sample * static_cast<double>(fetches_many ? loader.rows_in_fetch : 1);
  if ((loader.kind == LoaderSpec::Kind::stream || loader.kind == LoaderSpec::Kind::shard) &&
      loader.transfer_bytes > 0)
    read_bytes = static_cast<double>(loader.transfer_bytes);
  const double deviation = read_bytes * dataset.record_length_stdev / dataset.record_length_bytes;
  double bytes = in_flight * std::min<double>(read_bytes, Storage::kPieceBytes);
  // A range holds only its connection's buffer.
  bytes = std::max(
      bytes, pass.mode.ranges ? in_flight * static_cast<double>(loader.ranges_at_once * 256 * kKiB) : 0);
  if (pass.mode.direct) bytes = in_flight * read_bytes + 4 * std::sqrt(in_flight) * deviation;
  return static_cast<uint64_t>(
      std::min(0x1p62, in_flight * kBookkeeping + (request.store_kind().keeps_data ? bytes : 0)));
}

/// Adds what so many passes take to the plan.
void add_needs(const Request& request, const Config& config, uint64_t on_this_host, uint64_t times,
               PassPlan& pass, RunPlan& run) {
  const StepSpec& step = pass.loader.step;
  const double bytes_each = pass.bytes_per_sample * static_cast<double>(step.steps * step.batch_size);
  pass.host_read_bytes =
      static_cast<uint64_t>(std::min(0x1p62, bytes_each * static_cast<double>(on_this_host)));
  Needs& needs = run.plan.needs;
  needs.read_bytes +=
      static_cast<uint64_t>(std::min(0x1p62, bytes_each * static_cast<double>(config.accelerators * times)));
  needs.seconds = needs.seconds.value_or(0) + static_cast<double>(times * step.steps) * step.law.mean;
  needs.in_flight = std::max(needs.in_flight,
                             run.accelerators.count * pass.loader.in_flight() * pass.loader.ranges_at_once);
  needs.memory_bytes = std::max(needs.memory_bytes, buffer_bytes(request, run, pass, config.dataset));
}

std::string describe_loader(const Config& config, const PassPlan& pass) {
  const LoaderSpec& loader = pass.loader;
  const bool skips_preprocessing = config.keys.preprocess_time.mean.given() &&
                                   loader.kind != LoaderSpec::Kind::batch &&
                                   loader.kind != LoaderSpec::Kind::shard;
  const uint64_t idle =
      loader.kind == LoaderSpec::Kind::shard ? loader.workers - std::min(loader.workers, loader.files) : 0;
  return fmt::format(
      "{}, {}; up to {} in flight for each accelerator{}{}{}", loader.name(),
      pass.mode.direct ? "direct I/O" : "buffered",
      plural(loader.in_flight(), loader.kind == LoaderSpec::Kind::row_group ? "row group" : "file"),
      loader.ranges_at_once > 1 ? fmt::format(", each in up to {} ranges at once", loader.ranges_at_once)
                                : "",
      skips_preprocessing ? "; as in DLIO, this loader skips reader.preprocess_time" : "",
      idle > 0 ? fmt::format("; no shard is left for {} of its {} workers", idle, loader.workers) : "");
}

std::string describe_dataset(const Config& config, const Dataset& dataset) {
  std::string text =
      fmt::format("{}, {}, in {}", plural(config.files, config.dataset.format + " file"),
                  format_bytes(dataset.mean_file_bytes(config.files) * static_cast<double>(config.files)),
                  join(config.folders[0], ", "));
  if (config.found) text += "; not Stoker's, so only read";
  if (config.found && config.found->left_out > 0)
    text += fmt::format("; {} left out as hidden, special, or of another format or split",
                        format_count(config.found->left_out));
  return text;
}

std::vector<Fact> describe_run(const Config& config, const Dataset& dataset, const RunPlan& run) {
  const StepProfile& step = config.step;
  const std::string origin = step.origin == "user" ? "the user's own time" : step.origin;
  const bool drawn = run.epoch.loader.step.law.kind != TimeLaw::Kind::fixed;
  std::vector<Fact> facts = {
      {"Accelerators",
       fmt::format("{} × {}: batches of {} in {}{} ({}{})", config.accelerators, config.accelerator,
                   step.batch_size, format_seconds(step.computation_s), drawn ? " on average" : "", origin,
                   step.source.empty() ? "" : "; " + step.source)},
      {"Dataset", describe_dataset(config, dataset)},
      {"Epochs", fmt::format("{} of {}", run.epochs, plural(run.epoch.loader.step.steps, "step"))},
      {"Loader", describe_loader(config, run.epoch)}};
  if (run.evaluation) {
    facts.push_back(
        {"Evaluation",
         fmt::format("{} on {}, every {}", plural(run.evaluation->loader.step.steps, "step"),
                     plural(config.eval_files, "file"), plural(run.epochs_between_evaluations, "epoch"))});
  }
  if (step.computation_s > 0) {
    const double samples_per_s =
        static_cast<double>(config.accelerators * step.batch_size) / step.computation_s;
    facts.push_back(
        {"Demand", fmt::format("{} and {} {}/s", format_rate(samples_per_s * run.epoch.bytes_per_sample),
                               format_number(samples_per_s),
                               config.dataset.samples_per_file > 1 ? "samples" : "files")});
  }
  return facts;
}

}  // namespace

RunPlan plan_run(const Request& request, const Config& config, const Dataset& dataset, const Site& site) {
  RunPlan run{.plan = base_plan(config, site), .epochs = *config.keys.epochs};
  Plan& plan = run.plan;
  plan.units = place_units(config.accelerators, site, "accelerator");
  uint64_t on_this_host = 0;
  const FolderGroups groups(plan);
  for (int rank = 0; rank < static_cast<int>(site.hosts.size()); ++rank) {
    if (rank < site.rank && groups.group_of_rank[rank] == groups.group_of_rank[site.rank])
      run.accelerators.first += plan.units[rank];
    if (site.hosts[rank].name == site.hosts[site.rank].name) on_this_host += plan.units[rank];
  }
  run.accelerators.count = plan.units[site.rank];

  const int cores = site.hosts[site.rank].cores;
  run.epoch = plan_pass(Pass::epoch, request, config, dataset, plan, cores);
  add_needs(request, config, on_this_host, run.epochs, run.epoch, run);
  if (config.evaluates()) {
    run.evaluation = plan_pass(Pass::evaluation, request, config, dataset, plan, cores);
    run.first_evaluated_epoch = config.keys.first_evaluated_epoch.value_or(1);
    run.epochs_between_evaluations =
        std::max<uint64_t>(config.keys.epochs_between_evaluations.value_or(1), 1);
    uint64_t passes = 0;
    for (uint64_t epoch = 1; epoch <= run.epochs; ++epoch) passes += run.evaluates_after(epoch) ? 1 : 0;
    add_needs(request, config, on_this_host, passes, *run.evaluation, run);
  }
  plan.direct = run.epoch.mode.direct;
  plan.tunables["num_accelerators"] = config.accelerators;
  plan.tunables["loader"] = run.epoch.loader.name();
  plan.tunables["direct"] = plan.direct;
  plan.sizing["steps"] = run.epoch.loader.step.steps;
  if (run.epoch.mode.ranges) plan.sizing[kRangesAtOnce] = run.epoch.loader.ranges_at_once;
  plan.sizing["batches_ahead"] = run.epoch.loader.batches_ahead();
  // WebDataset's workers stay idle without a shard each.
  if (const LoaderSpec& loader = run.epoch.loader; loader.takes_whole_files())
    plan.sizing["files_at_a_time"] = loader.kind == LoaderSpec::Kind::shard ? loader.in_flight() : 1;
  plan.sizing["bytes_per_sample"] = run.epoch.bytes_per_sample;
  if (config.keys.client_profile.given())
    plan.sizing[kClientProfileKey] = read_client_profile(*config.keys.client_profile, plan.model);
  plan.facts = describe_run(config, dataset, run);
  return run;
}

}  // namespace stoker::training
