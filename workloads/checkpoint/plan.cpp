#include "workloads/checkpoint/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "accelerators/profile.h"
#include "workloads/checkpoint/report/metrics.h"

namespace stoker::checkpoint {
namespace {

std::string processes_text(uint64_t count) {
  return fmt::format("{} process{}", format_count(count), count == 1 ? "" : "es");
}

std::string job_text(const RunOptions& options) {
  const Layout& layout = options.layout;
  const Model& model = layout.model;
  if (model.plain_bytes > 0)
    return processes_text(layout.processes) +
           (layout.is_torch_dcp ? ", which share the model" : ", of which the first saves the model");
  return fmt::format("{}{}: tensor {} × pipeline {} × data {}, ZeRO {}",
                     options.subset ? fmt::format("a subset, {} of ", layout.processes) : "",
                     processes_text(layout.job_processes), model.tensor, model.pipeline,
                     layout.job_processes / model.model_parallel(), model.zero_stage);
}

std::vector<Fact> facts_of(const RunOptions& options, uint64_t bytes, uint64_t files) {
  const double scale = options.layout.scale;
  std::vector<Fact> facts = {
      {"Job", job_text(options)},
      {"Checkpoint", fmt::format("{} in {}{}", format_bytes(bytes), plural(files, "file"),
                                 scale == 1 ? "" : fmt::format(", at scale {}", scale))},
      {"Sequence", fmt::format("{}, then {}, {} apart", plural(options.writes, "save"),
                               plural(options.reads, "restore"), format_seconds(options.pause_s))}};
  if (options.layout.is_torch_dcp) facts.push_back({"Layout", "that of torch.distributed.checkpoint"});
  if (options.kept() < options.writes) facts.push_back({"Keeps", fmt::format("the last {}", options.kept())});
  if (options.asynchronous) {
    facts.push_back(
        {"Asynchronous", fmt::format("an emulated copy to memory of {}, at {} an accelerator",
                                     format_seconds(copy_seconds(options)),
                                     format_rate(static_cast<double>(*options.table.copy_rate)))});
  }
  if (options.rank_shift) facts.push_back({"Rank shift", "each process restores another's files"});
  return facts;
}

void record_settings(const RunOptions& options, Plan& plan) {
  plan.configuration = configuration_of(options);
  if (options.pattern.direct) plan.configuration["o_direct"] = true;
  plan.settings = with_model(options, options.table.saved(Role::setting));
  if (!options.asynchronous) plan.settings["checkpoint"].erase("copy_bytes_per_s");
  plan.tunables = options.table.saved(Role::tunable);
  plan.tunables["o_direct"] = options.pattern.direct;
}

Needs needs_of(const RunOptions& options, const Plan& plan, int rank, uint64_t bytes, uint64_t files) {
  // The oldest checkpoint goes only once a newer one is safe.
  const uint64_t at_once = std::min(options.writes, options.kept() + 1);
  const Share own = share_of(plan, rank);
  const uint64_t saving = options.writes > 0 ? save_memory(options.layout, options.pattern, own) : 0;
  const uint64_t loading = options.reads > 0 ? load_memory(options.layout, options.pattern, own) : 0;
  return {.files = files * at_once,
          .space_bytes = bytes * at_once,
          .read_bytes = bytes * options.reads,
          .write_bytes = bytes * options.writes,
          .memory_bytes = std::max(saving, loading),
          .in_flight = own.count * std::max(options.reads > 0 ? options.pattern.read_streams : 1,
                                            options.pattern.write_streams)};
}

}  // namespace

Plan make_plan(const RunOptions& options, const Request& request, const Site& site) {
  const uint64_t bytes = options.layout.total_bytes();
  const uint64_t files = options.layout.all_files().size();
  Request placed = request;
  if (auto flags = flags_of<CheckpointSettings>(request.options);
      !flags.folder.given() && options.table.folder.given()) {
    flags.folder.set(*options.table.folder);
    flags.write_to(placed.options);
  }

  Plan plan;
  plan.model = options.name;
  plan.changed = options.changed;
  record_settings(options, plan);
  const AcceleratorProfile accelerator = load_accelerator(*options.table.accelerator);
  plan.tunables["accelerator"] = accelerator.name;
  plan.tunables["accelerator_memory_gb"] = accelerator.memory_gb;
  plan.direct = options.pattern.direct;
  plan.direct_unit_bytes = std::gcd(options.writes > 0 ? options.pattern.write_request_bytes : 0,
                                    options.reads > 0 ? options.pattern.read_request_bytes : 0);
  plan.direct_unit = "the size of a request";
  plan.writes = options.writes > 0;
  plan.hosts = site.hosts;
  plan.units = place_units(options.layout.processes, site, "checkpoint rank");
  plan.folders = place_folders(placed, options.table.folder.name(), options.name, site);
  plan.needs = needs_of(options, plan, site.rank, bytes, files);
  plan.sizing = metrics_of({{metric::kCheckpointBytes, bytes},
                            {metric::kFiles, files},
                            {metric::kProcesses, options.layout.processes},
                            {metric::kTotalBytes, plan.needs.space_bytes},
                            {metric::kWriteBytes, plan.needs.write_bytes}});
  plan.facts = facts_of(options, bytes, files);
  if (options.rank_shift && FolderGroups(plan).count() > 1) {
    throw Refusal(
        "with rank shift each host restores another's files, but these hosts have separate folders.",
        "Give one shared --checkpoint-folder, or leave rank shift out.");
  }
  return plan;
}

uint64_t rank_shift(const RunOptions& options, const Plan& plan) {
  if (!options.rank_shift) return 0;
  return plan.units.size() == 1 ? 1 : *std::max_element(plan.units.begin(), plan.units.end());
}

double copy_seconds(const RunOptions& options) {
  return options.asynchronous
             ? options.layout.largest_process_bytes() / static_cast<double>(*options.table.copy_rate)
             : 0;
}

}  // namespace stoker::checkpoint
