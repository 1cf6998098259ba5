#include "workloads/checkpoint/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <mutex>

#include "engine/base/builtin.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/yaml.h"
#include "engine/record/tree.h"
#include "engine/run/run_flags.h"
#include "engine/storage/s3/survey.h"
#include "workloads/common/parameters.h"
#include "workloads/common/reference_flags.h"
#include "workloads/models/model_config.h"

namespace stoker::checkpoint {
namespace {

/// The accelerators of one server.
constexpr uint64_t kSubsetProcesses = 8;

/// A Hugging Face model under ZeRO stage 3, with about as many parameters on a process as MLPerf's models
/// have.
ModelFile training_job_of(const models::ModelConfig& config) {
  constexpr uint64_t kParametersOfAProcess = 1'250'000'000;
  const auto whole = [](double size) { return static_cast<uint64_t>(size); };
  const uint64_t parameters = whole(
      models::count_parameters(config, "Describe it in a YAML file, with model.num_parameters.").total());
  Model model{.layers = config.layers.size(),
              .vocabulary = whole(config.size({"vocab_size"})),
              .hidden = whole(config.hidden()),
              .ffn = whole(config.size({"intermediate_size", "moe_intermediate_size"})),
              .heads = whole(config.heads()),
              .kv_heads = whole(config.kv_heads()),
              .weight_type = config.value_type(),
              .zero_stage = 3};
  if (model.parameters() != parameters) model.counted_parameters = parameters;
  const uint64_t processes =
      std::max(kSubsetProcesses, std::bit_ceil(divide_up(parameters, kParametersOfAProcess)));
  const Json tree = {{"model", model_section(model)}, {"checkpoint", {{"num_processes", processes}}}};
  return {.name = folder_name(config.name), .tree = parse_yaml(dump_json(tree), config.name)};
}

/// `stated` holds only what the model's own file says.
void count_processes(const CheckpointSettings& stated, RunOptions& options) {
  const CheckpointSettings& table = options.table;
  Layout& layout = options.layout;
  const uint64_t one_copy = layout.model.model_parallel();
  if (table.replicas.value_or(1) > kMostProcesses / one_copy)
    table.replicas.refuse(fmt::format("makes a job of over {} processes.", kMostProcesses), "Lower it.");
  const uint64_t job =
      table.replicas.given() ? one_copy * *table.replicas : stated.processes.value_or(one_copy);
  if (options.subset) {
    // The count in the file of a whole job is not meant for a subset of it.
    const bool counts_subset =
        table.processes.given_by_user() || (stated.processes.given() && *stated.mode == "subset");
    layout.processes = counts_subset ? *table.processes : std::min(job, kSubsetProcesses);
    layout.job_processes = job;
    return;
  }
  layout.processes = layout.job_processes = table.processes.value_or(job);
  if (table.replicas.given() && job != layout.processes) {
    table.replicas.refuse(
        fmt::format("makes a job of {} processes, but the run has {}.", job, layout.processes),
        "Leave it out, change --num-processes, or add --checkpoint-subset.");
  }
}

RunOptions resolve(const CheckpointSettings& given, const CheckpointSettings& stated) {
  RunOptions options{.table = given};
  CheckpointSettings& table = options.table;
  if (*table.subset) table.mode.set("subset");
  // Whoever asks only for fewer saves means fewer restores too.
  if (*table.writes > 0 && !table.reads.given_by_user())
    table.reads.set(std::min(*table.reads, *table.writes));
  options.subset = *table.mode == "subset";
  options.layout = {
      .model = table.model(), .scale = *table.scale, .is_torch_dcp = table.layout.json() == kTorchDcp};
  // Naming the default makes no other workload of it.
  if (!options.layout.is_torch_dcp) table.layout.reset();
  if (options.layout.is_torch_dcp) {
    if (table.read_streams.given_by_user() && *table.read_streams > 1)
      table.read_streams.refuse("is over 1, but torch reads its file in one stream.", "Leave it out.");
    table.read_streams.set(1);
  }
  count_processes(stated, options);
  table.processes.set(options.layout.processes);
  options.writes = *table.writes;
  options.reads = *table.reads;
  options.keep_last = *table.keep_last;
  options.pause_s = *table.pause;
  options.rank_shift = *table.rank_shift;
  options.asynchronous = *table.asynchronous;
  options.pattern = {
      .write_request_bytes = read_request_size(table.write_request.typed(), *table.write_request),
      .read_request_bytes = read_request_size(table.read_request.typed(), *table.read_request),
      .read_streams = *table.read_streams,
      .fsync = *table.fsync,
      .direct = table.wants_direct_io};
  return options;
}

void fit_to_store(const Request& request, RunOptions& options) {
  CheckpointSettings& table = options.table;
  const StoreKind& store = request.store_kind();
  if (table.wants_objects && store.has_file_system && request.action == Action::run &&
      !flags_of<CheckpointSettings>(request.options).folder.given()) {
    table.wants_objects.refuse("asks for an object store, but the command is for files.",
                               "Add the word `object`, or name a folder with --checkpoint-folder.");
  }
  if (table.wants_objects && store.has_file_system &&
      flags_of<CheckpointSettings>(request.options).folder.given()) {
    static std::once_flag said;
    std::call_once(said, [&] {
      log::warn(fmt::format("The command's store and --checkpoint-folder override {}.",
                            table.wants_objects.name()));
    });
  }
  if (!store.has_objects) return;
  if (table.endpoint && !is_store_endpoint(table.endpoint.text())) {
    table.endpoint.refuse("is not the endpoint of the AWS settings, which is the one that Stoker uses.",
                          "Set AWS_ENDPOINT_URL_S3 to it, or leave it out.");
  }
  const uint64_t streams = object_streams(options.layout);
  if (!table.read_streams.given()) table.read_streams.set(streams);
  options.pattern.write_streams = streams;
  options.pattern.read_streams = *table.read_streams;
  options.pattern.direct = false;
  options.pattern.has_objects = true;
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
  if (options.has_hook() && options.reads == 0) {
    throw Refusal("--between-phases runs before the reads, and this run has none.",
                  "Give it to the run that reads.");
  }
}

}  // namespace

RunOptions read_options(const Request& request) {
  RunFlags flags(request);
  Request rest = request;
  // A whole workload of DLIO's is a model of its own.
  if (request.model.empty()) {
    rest.model = flags.config_file.value_or("");
    flags.config_file.reset();
    flags.write_to(rest.options);
  }
  if (rest.model.empty()) {
    throw Refusal("checkpointing needs a model.", fmt::format("Name one of {}, a YAML file or a config.json.",
                                                              join(builtin_names(kModelsFolder), ", ")));
  }
  const auto config = models::read_model_config(rest.model);
  const ModelFile file = config ? training_job_of(*config) : load_model_file(kModelsFolder, rest.model);
  CheckpointSettings stated;
  stated.read_keys(file.tree, AnySetting::Source::model);
  CheckpointSettings given;
  fill_settings(given, rest, file.tree);

  RunOptions options = resolve(given, stated);
  options.name = file.name;
  options.changed = {"model"};
  if (file.builtin) options.changed = changed_keys(resolve(stated, stated), options);
  fit_to_store(request, options);
  options.pattern.direct =
      options.pattern.direct || (flags.direct.given() ? *flags.direct : given.direct.value_or(false));
  options.pattern.verify = *flags.verify;
  check_layout(options.layout);
  check_counts(options);
  if (given.plain_bytes.given() && options.layout.model.plain_bytes + options.layout.model.other_bytes == 0)
    given.keys_without_io.push_back(given.plain_bytes.typed().name());
  note_no_io(given.keys_without_io);
  return options;
}

Json with_model(const RunOptions& options, const Json& rows) {
  Json model = model_section(options.layout.model);
  if (options.subset) {
    model["parallelism"]["data"] = options.layout.job_processes / options.layout.model.model_parallel();
  }
  return {{"model", model}, {"checkpoint", lookup(rows, "checkpoint")}};
}

Json configuration_of(const RunOptions& options) {
  CheckpointSettings shown = options.table;
  shown.folder.reset();
  return with_model(options, shown.configuration());
}

}  // namespace stoker::checkpoint
