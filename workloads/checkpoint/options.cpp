#include "workloads/checkpoint/options.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/builtin.h"
#include "engine/base/text.h"
#include "workloads/common/parameters.h"

namespace stoker::checkpoint {
namespace {

/// The accelerators of one server.
constexpr uint64_t kSubsetProcesses = 8;
/// About what PCIe 4.0 x16 carries to pinned memory.
constexpr uint64_t kDefaultCopyRate = 25'000'000'000;

void read_processes(const Value& tree, const Value& original, RunOptions& options) {
  Layout& layout = options.layout;
  const Value section = tree["checkpoint"];
  const Value mode = section["mode"];
  const Value replicas = tree["model"]["parallelism"]["data"];
  const auto one_copy = static_cast<int64_t>(layout.model.model_parallel());
  const int64_t usual = original["checkpoint"]["num_processes"].integer_or(one_copy, 1, kMostProcesses);
  options.subset = mode && mode.one_of({"default", "subset"}) == "subset";
  layout.processes = section["num_processes"].integer_or(usual, 1, kMostProcesses);
  // The count in the file of a whole job is not meant for a subset of it.
  const bool inherited =
      section["num_processes"].place() == original["checkpoint"]["num_processes"].place() &&
      !original["checkpoint"]["mode"];
  if (options.subset && inherited) layout.processes = std::min(layout.processes, kSubsetProcesses);
  layout.job_processes = options.subset ? usual : layout.processes;
  if (!replicas) return;
  layout.job_processes = one_copy * replicas.integer(1, kMostProcesses / one_copy);
  if (!options.subset && layout.job_processes != layout.processes) {
    replicas.refuse(fmt::format("makes a job of {} processes, but the run has {}.", layout.job_processes,
                                layout.processes),
                    "Leave it out, change --num-processes, or add --checkpoint-subset.");
  }
}

void read_counts(const Value& section, const Value& original, RunOptions& options) {
  options.writes = section["num_checkpoints_write"].integer_or(10, 0, kMostCheckpoints);
  const Value reads = section["num_checkpoints_read"];
  options.reads = reads.integer_or(10, 0, kMostCheckpoints);
  // Whoever asks only for fewer saves means fewer restores too.
  if (options.writes > 0 && (!reads || reads.place() == original["num_checkpoints_read"].place()))
    options.reads = std::min(options.reads, options.writes);
  options.keep_last = section["keep_last"].integer_or(0, 0, kMostCheckpoints);
}

double read_pause(const Value& value, double fallback) { return value ? read_time_span(value) : fallback; }

RunOptions read_tree(const Value& tree, const Value& original) {
  tree.allow_keys({"model", "checkpoint", "framework", "workflow"});
  const Value section = tree["checkpoint"];
  section.allow_keys({"checkpoint_folder", "num_processes", "num_checkpoints_write", "num_checkpoints_read",
                      "time_between_checkpoints", "fsync", "mode", "recovery_rank_shift", "rank_sync",
                      "scale", "keep_last", "async", "copy_bytes_per_s", "interval", "write_request_size",
                      "read_request_size", "read_streams"});
  RunOptions options;
  options.layout.model = read_model(tree["model"]);
  options.layout.scale = read_scale(section["scale"]);
  read_processes(tree, original, options);
  read_counts(section, original["checkpoint"], options);
  options.folder = section["checkpoint_folder"].text_or("");
  options.pause_s = read_pause(section["time_between_checkpoints"], options.pause_s);
  options.interval_s = read_pause(section["interval"], 1800);
  options.rank_shift = section["recovery_rank_shift"].boolean_or(false);
  options.asynchronous = section["async"].boolean_or(false);
  options.copy_bytes_per_s = read_copy_rate(section);
  section["rank_sync"].boolean_or(true);  // Both of its meanings are reported.

  IoPattern& pattern = options.pattern;
  pattern.fsync = section["fsync"].boolean_or(true);
  pattern.write_request_bytes = read_request_size(section["write_request_size"], pattern.write_request_bytes);
  pattern.read_request_bytes = read_request_size(section["read_request_size"], pattern.read_request_bytes);
  pattern.read_streams = section["read_streams"].integer_or(4, 1, 256);
  return options;
}

std::vector<std::string> changed_keys(const RunOptions& original, const RunOptions& options) {
  const Json before = configuration_of(original).flatten();
  const Json after = configuration_of(options).flatten();
  std::vector<std::string> keys;
  for (const auto& [pointer, value] : after.items()) {
    if (!before.contains(pointer) || before[pointer] != value) keys.push_back(join(split(pointer, "/"), "."));
  }
  return keys;
}

void check_counts(const RunOptions& options) {
  if (options.writes == 0 && options.reads == 0) {
    throw Refusal("with no checkpoints to write and none to read, there is nothing to do.",
                  "Raise --num-checkpoints-write or --num-checkpoints-read.");
  }
  if (options.writes > 0 && options.reads > options.writes) {
    throw Refusal(fmt::format("the run would read {} but write only {}.", plural(options.reads, "checkpoint"),
                              options.writes),
                  fmt::format("Add --num-checkpoints-read {}.", options.writes));
  }
  if (!options.between_phases.empty() && options.reads == 0) {
    throw Refusal("--between-phases runs before the reads, and this run has none.",
                  "Give it to the run that reads.");
  }
}

}  // namespace

double read_copy_rate(const Value& section) {
  const Value rate = section["copy_bytes_per_s"];
  return rate ? read_size(rate, kMiB, 1024 * kTiB) : kDefaultCopyRate;
}

RunOptions read_options(const Request& request) {
  // A whole workload of DLIO's is a model of its own.
  const std::string model =
      request.model.empty() ? request.options["--config-file"].text_or("") : request.model;
  if (model.empty()) {
    throw Refusal("checkpointing needs a model.",
                  fmt::format("Name one of {}, or a YAML file.", join(builtin_names(kModelsFolder), ", ")));
  }
  Request resolved = request;
  if (request.options.has("--checkpoint-subset")) resolved.options.add("--params", "checkpoint.mode=subset");
  const Parameters parameters =
      load_parameters(resolved, kModelsFolder, model,
                      {{"--num-processes", "checkpoint.num_processes"},
                       {"--num-checkpoints-write", "checkpoint.num_checkpoints_write"},
                       {"--num-checkpoints-read", "checkpoint.num_checkpoints_read"},
                       {"--scale", "checkpoint.scale"},
                       {"--async", "checkpoint.async"},
                       {"--keep-last", "checkpoint.keep_last"},
                       {"--rank-shift", "checkpoint.recovery_rank_shift"},
                       {"--checkpoint-interval", "checkpoint.interval"}});
  RunOptions options = read_tree(parameters.tree, parameters.original);
  options.name = parameters.name;
  options.changed = {"model"};
  if (parameters.builtin) {
    options.changed = changed_keys(read_tree(parameters.original, parameters.original), options);
  }
  if (request.store == "object") {
    const uint64_t streams = object_streams(options.layout);
    options.pattern.write_streams = streams;
    if (!parameters.tree["checkpoint"]["read_streams"]) options.pattern.read_streams = streams;
  }
  options.pattern.direct = request.options.has("--o-direct");
  options.pattern.verify = request.options.has("--verify");
  options.between_phases = request.options["--between-phases"].text_or("");
  if (const Value limit = request.options["--hook-timeout"]) options.hook_limit_s = limit.seconds();
  check_layout(options.layout);
  check_counts(options);
  return options;
}

Json configuration_of(const RunOptions& options) {
  Json model = model_section(options.layout.model);
  if (options.subset) {
    model["parallelism"]["data"] = options.layout.job_processes / options.layout.model.model_parallel();
  }
  return {{"model", model},
          {"checkpoint",
           {{"num_processes", options.layout.processes},
            {"num_checkpoints_write", options.writes},
            {"num_checkpoints_read", options.reads},
            {"time_between_checkpoints", options.pause_s},
            {"fsync", options.pattern.fsync},
            {"mode", options.subset ? "subset" : "default"},
            {"recovery_rank_shift", options.rank_shift},
            {"scale", options.layout.scale},
            {"keep_last", options.keep_last},
            {"async", options.asynchronous},
            {"copy_bytes_per_s", static_cast<uint64_t>(options.copy_bytes_per_s)},
            {"interval", options.interval_s},
            {"write_request_size", options.pattern.write_request_bytes},
            {"read_request_size", options.pattern.read_request_bytes},
            {"read_streams", options.pattern.read_streams}}}};
}

}  // namespace stoker::checkpoint
