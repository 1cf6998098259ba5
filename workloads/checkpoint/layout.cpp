#include "workloads/checkpoint/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"
#include "engine/base/units.h"
#include "workloads/checkpoint/settings.h"
#include "workloads/checkpoint/torch_dcp.h"
#include "workloads/common/parameters.h"

namespace stoker::checkpoint {
namespace {

uint64_t value_bytes(const std::string& type) {
  if (type == "fp64") return 8;
  if (type == "fp32") return 4;
  return type == "fp16" || type == "bf16" ? 2 : 1;
}

uint64_t attention_values(const Model& model) {
  return model.hidden * (model.hidden + 2 * (model.hidden / model.heads) * model.kv_heads);
}

/// The values in one process's part of each tensor of a layer. Layer 0 is the embedding; the head and the
/// last norm follow the others. Each tensor is rounded down by itself, as in the reference.
std::vector<uint64_t> layer_values(const Model& model, uint64_t layer, uint64_t shards) {
  const auto part = [&](uint64_t values) { return values / model.tensor / shards; };
  const uint64_t hidden = model.hidden;
  const uint64_t counted = model.counted_parameters;
  // An embedding that is also the head may be most of a small model.
  const uint64_t embedding =
      counted > 0 ? std::min(hidden * model.vocabulary, counted / 4) : hidden * model.vocabulary;
  if (layer == 0 || layer == model.layers + 1) return {part(embedding)};
  if (layer == model.layers + 2) return {hidden / shards};
  if (counted > 0)
    return {part(Share{0, counted - 2 * embedding - hidden}.part(layer - 1, model.layers).count)};
  return {hidden / shards, part(attention_values(model)), part(hidden * hidden),
          hidden / shards, part(2 * hidden * model.ffn),  part(hidden * model.ffn)};
}

uint64_t sum_of(const std::vector<uint64_t>& values) { return std::reduce(values.begin(), values.end()); }

uint64_t layer_bytes(const Model& model, uint64_t layer, uint64_t shards) {
  if (!model.is_listed()) return sum_of(layer_values(model, layer, shards)) * value_bytes(model.weight_type);
  uint64_t bytes = 0;
  for (const uint64_t tensor : model.layer_tensors) bytes += tensor / model.tensor;
  return bytes;
}

Share layers_of_stage(const Model& model, uint64_t stage) {
  Share layers = Share{1, model.layers}.part(stage, model.pipeline);
  if (model.is_listed()) return layers;
  if (stage == 0) layers = {0, layers.count + 1};
  if (stage + 1 == model.pipeline) layers.count += 2;
  return layers;
}

std::vector<FileSpec> transformer_files(const Model& model, uint64_t job_processes, uint64_t process) {
  const uint64_t part = process % model.model_parallel();
  const uint64_t replica = process / model.model_parallel();
  if (model.zero_stage == 0 && replica > 0) return {};
  const uint64_t shards = model.zero_stage == 3 ? job_processes / model.model_parallel() : 1;
  const bool weights_by_replica = model.zero_stage == 0 || model.zero_stage == 3;
  const std::string prefix = fmt::format("zero_pp_rank_{}_mp_rank_{}", replica, part);

  std::vector<FileSpec> files;
  if (model.other_bytes > 0) files.push_back({fmt::format("model_states-{}.pt", process), model.other_bytes});
  if (model.layers > 0 && (weights_by_replica || replica == 0)) {
    const bool file_per_layer = !weights_by_replica && model.pipeline > 1;
    if (!file_per_layer) {
      files.push_back(
          {(weights_by_replica ? prefix : fmt::format("model_{}", part)) + "_model_states.pt", 0});
    }
    const Share layers = layers_of_stage(model, part / model.tensor);
    for (uint64_t layer = layers.first; layer < layers.end(); ++layer) {
      if (file_per_layer) files.push_back({fmt::format("layer_{}-model_{}_model_states.pt", layer, part), 0});
      files.back().bytes += layer_bytes(model, layer, shards);
    }
  }
  const uint64_t holders = model.zero_stage == 0 ? model.model_parallel() : job_processes;
  const uint64_t state_bytes = model.is_listed() ? sum_of(model.optimizer_groups)
                                                 : (model.parameters() / holders + 5 * model.hidden) *
                                                       value_bytes(model.optimizer_type);
  files.push_back({prefix + "_optim_states.pt", 3 * state_bytes});
  return files;
}

}  // namespace

uint64_t Model::parameters() const {
  if (counted_parameters > 0) return counted_parameters;
  const uint64_t layer = 2 * hidden + attention_values(*this) + hidden * hidden + 3 * hidden * ffn;
  return 2 * vocabulary * hidden + hidden + layers * layer;
}

Model read_model(const Value& section) {
  Value tree;
  tree.set("model", section);
  ModelSettings settings;
  settings.read_keys(tree, AnySetting::Source::model);
  return settings.model();
}

Json model_section(const Model& model) {
  if (model.plain_bytes > 0) return {{"model_size_bytes", model.plain_bytes}};
  Json section = {
      {"num_layers", model.layers},
      {"model_datatype", model.weight_type},
      {"optimizer_datatype", model.optimizer_type},
      {"transformer",
       {{"vocab_size", model.vocabulary},
        {"hidden_size", model.hidden},
        {"ffn_hidden_size", model.ffn},
        {"num_attention_heads", model.heads},
        {"num_kv_heads", model.kv_heads}}},
      {"parallelism",
       {{"tensor", model.tensor}, {"pipeline", model.pipeline}, {"zero_stage", model.zero_stage}}}};
  if (model.counted_parameters > 0) section["num_parameters"] = model.counted_parameters;
  if (!model.is_listed()) return section;
  section = {{"optimization_groups", model.optimizer_groups}, {"parallelism", section["parallelism"]}};
  if (model.layers > 0)
    section.update({{"num_layers", model.layers}, {"layer_parameters", model.layer_tensors}});
  if (model.other_bytes > 0) section["model_size_bytes"] = model.other_bytes;
  return section;
}

std::vector<FileSpec> Layout::files_of(uint64_t process) const {
  if (is_torch_dcp) return dcp::files_of(*this, process);
  std::vector<FileSpec> files;
  if (model.plain_bytes == 0) {
    files = transformer_files(model, job_processes, process);
  } else if (process == 0) {
    files.push_back({"model_states-0.pt", model.plain_bytes});
  }
  for (FileSpec& file : files) file.bytes = scaled_size(file.bytes, scale);
  return files;
}

std::vector<FileSpec> Layout::all_files() const {
  std::vector<FileSpec> files;
  for (uint64_t process = 0; process < processes; ++process) {
    for (FileSpec& file : files_of(process)) files.push_back(std::move(file));
  }
  return files;
}

uint64_t Layout::bytes_of(uint64_t process) const {
  uint64_t bytes = 0;
  for (const FileSpec& file : files_of(process)) bytes += file.bytes;
  return bytes;
}

uint64_t Layout::largest_process_bytes() const {
  uint64_t largest = 0;
  for (uint64_t process = 0; process < processes; ++process) largest = std::max(largest, bytes_of(process));
  return largest;
}

uint64_t Layout::total_bytes() const {
  uint64_t bytes = 0;
  for (uint64_t process = 0; process < processes; ++process) bytes += bytes_of(process);
  return bytes;
}

std::vector<uint64_t> Layout::tensors_of(uint64_t process) const {
  std::vector<uint64_t> tensors;
  const auto add = [&](const std::vector<uint64_t>& sizes, const std::string& type, int times) {
    for (const uint64_t values : sizes)
      tensors.insert(tensors.end(), values > 0 ? times : 0, values * value_bytes(type));
  };
  if (model.plain_bytes > 0) {
    add({Share{0, model.plain_bytes}.part(process, job_processes).count}, "uint8", 1);
    return tensors;
  }
  const uint64_t replicas = job_processes / model.model_parallel();
  const uint64_t replica = process / model.model_parallel();
  const Share layers = layers_of_stage(model, process % model.model_parallel() / model.tensor);
  const auto add_layers = [&](bool is_sharded, const std::string& type, int times) {
    for (uint64_t layer = layers.first; layer < layers.end(); ++layer) {
      if (is_sharded || layer % replicas == replica)
        add(layer_values(model, layer, is_sharded ? replicas : 1), type, times);
    }
  };
  add_layers(model.zero_stage == 3, model.weight_type, 1);
  // The optimizer keeps a copy of each weight, and its two moments.
  add_layers(model.zero_stage > 0, model.optimizer_type, 3);
  return tensors;
}

TensorCount Layout::count_tensors() const {
  if (model.plain_bytes > 0) return {1, job_processes};
  const uint64_t weights = 3 + model.layers * layer_values(model, 1, 1).size();
  const uint64_t replicas = job_processes / model.model_parallel();
  const uint64_t holders = (model.zero_stage == 3 ? replicas : 1) + 3 * (model.zero_stage > 0 ? replicas : 1);
  return {4 * weights, weights * model.tensor * holders};
}

void check_layout(const Layout& layout) {
  const Model& model = layout.model;
  if (layout.is_torch_dcp && model.is_listed()) {
    throw Refusal("model.optimization_groups describes DLIO's files, and not the layout torch_dcp.",
                  "Give model.transformer or model.model_size_bytes in its place.");
  }
  const uint64_t step = model.model_parallel();
  if (layout.job_processes % step != 0) {
    const uint64_t below = layout.job_processes / step * step;
    throw Refusal(
        fmt::format("{} processes cannot hold this model: one copy takes {} (tensor {} × pipeline {}).",
                    layout.job_processes, step, model.tensor, model.pipeline),
        fmt::format("Use a multiple of {}, such as {}; or play part of the job with --checkpoint-subset.",
                    step, below == 0 ? std::to_string(step) : fmt::format("{} or {}", below, below + step)));
  }
  if (layout.processes > layout.job_processes) {
    throw Refusal(fmt::format("a subset of {} processes is larger than the whole job of {}.",
                              layout.processes, layout.job_processes),
                  "Lower --num-processes, or raise model.parallelism.data.");
  }
  if (layout.total_bytes() > kLargestCheckpoint) {
    throw Refusal(fmt::format("one checkpoint of this model would take {}, and the most is {}.",
                              format_bytes(layout.total_bytes()), format_bytes(kLargestCheckpoint)),
                  "Check the model's sizes, or use --scale.");
  }
}

Json layout_details(const Layout& layout) {
  Json details = {{"model", model_section(layout.model)},
                  {"job_processes", layout.job_processes},
                  {"processes", layout.processes},
                  {"scale", layout.scale}};
  if (layout.is_torch_dcp) details["files"] = kTorchDcp;
  return details;
}

Layout read_layout(const Value& details) {
  Layout layout;
  layout.model = read_model(details["model"]);
  layout.job_processes = details["job_processes"].integer(1, kMostProcesses);
  layout.processes = details["processes"].integer(1, kMostProcesses);
  layout.scale = read_scale(details["scale"]);
  layout.is_torch_dcp = details["files"] && details["files"].one_of({kTorchDcp}) == kTorchDcp;
  check_layout(layout);
  return layout;
}

}  // namespace stoker::checkpoint
