#include "workloads/training/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "engine/record/tree.h"
#include "workloads/common/assignments.h"
#include "workloads/common/parameters.h"
#include "workloads/formats/parquet.h"
#include "workloads/training/dlio_keys.h"
#include "workloads/training/time_keys.h"

namespace stoker::training {
namespace {

template <int64_t kLeast, int64_t kMost>
Json whole_number(const Value& value) {
  return value.integer(kLeast, kMost);
}

template <int64_t kLeast>
Json byte_length(const Value& value) {
  constexpr double kLongestRecord = 1e12;
  const bool has_unit = !parse_number(value.text()) && parse_bytes(value.text());
  const double bytes =
      has_unit ? Value::scalar(value.name(), std::to_string(value.bytes())).number(kLeast, kLongestRecord)
               : value.number(kLeast, kLongestRecord);
  return bytes == std::floor(bytes) ? Json(static_cast<int64_t>(bytes)) : Json(bytes);
}

Json any_text(const Value& value) { return value.text(); }
Json any_word(const Value& value) { return lower(value.text()); }
Json yes_or_no(const Value& value) { return value.boolean(); }

Json time_length(const Value& value) { return read_time_span(value); }

Json distribution_name(const Value& value) {
  return value.one_of({"normal", "uniform", "gamma", "exponential", "poisson"});
}

/// `others` are DLIO's further choices.
Json supported_choice(const Value& value, const std::vector<std::string>& choices, const char* others) {
  if (std::ranges::count(split(others, " "), lower(value.text())) > 0)
    value.refuse(fmt::format("'{}' is not supported.", value.text()),
                 fmt::format("Choose one of {}.", join(choices, ", ")));
  return value.one_of(choices);
}

Json format_name(const Value& value) {
  if (const formats::Format* format = formats::format_of_file("." + value.text())) return format->name;
  return supported_choice(value, formats::format_names(),
                          "indexed_binary mmap_indexed_binary synthetic hdf5_opt");
}
Json loader_name(const Value& value) {
  return supported_choice(value, {"pytorch", "tensorflow"}, "dali native_dali synthetic custom");
}
Json store_name(const Value& value) {
  return supported_choice(value, {"local_fs", "parallel_fs", "direct_fs", "s3"}, "aistore");
}
Json library_name(const Value& value) {
  return supported_choice(value, {"s3dlio", "s3torchconnector", "minio"}, "direct");
}
Json element_type(const Value& value) {
  return value.one_of(
      split("uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 float32 float64", " "));
}

/// A YAML list, or `a,b` on the command line.
template <Json (*parse_item)(const Value&)>
Json list_of(const Value& value) {
  Json items = Json::array();
  if (value.kind() == Value::Kind::scalar) {
    for (const std::string& part : split(value.text(), ","))
      items.push_back(parse_item(Value(Value::Kind::scalar, value.name(), value.place(), part)));
  } else {
    for (const Value& item : value.items()) items.push_back(parse_item(item));
  }
  return items.empty() ? Json() : items;
}

Json parquet_columns(const Value& value) {
  Json columns = Json::array();
  std::set<std::string> names;
  bool any_is_read = false;
  for (const Value& item : value.items()) {
    item.allow_keys({"name", "dtype", "size", "read"});
    const Value name = item["name"];
    if (name.text().empty() || !names.insert(name.text()).second)
      name.refuse("is empty, or names a second column.", "Give each its own name.");
    Json column = formats::Column{name.text(),
                                  item["dtype"] ? item["dtype"].one_of(formats::column_types()) : "float32",
                                  static_cast<uint64_t>(item["size"].integer_or(1, 1, kGiB))};
    if (!item["read"].boolean_or(true)) column["read"] = false;
    any_is_read |= item["read"].boolean_or(true);
    columns.push_back(column);
  }
  if (!columns.empty() && !any_is_read)
    value.refuse("marks no column for reading.", "Give one `read: true`.");
  return columns.empty() ? Json() : columns;
}

/// Without any name and password in it.
Json endpoint_address(const Value& value) {
  if (value.text().find('@') != std::string::npos)
    value.refuse("holds credentials.", "Give them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
  return value.text();
}

Json path_component(const Value& value) {
  if (folder_name(value.text()) != value.text()) {
    value.refuse("is part of a path.", "Use only letters, digits, '.', '_' and '-'.");
  }
  return value.text();
}

Json shuffle_mode(const Value& value) { return value.one_of({"seed", "random", "off"}); }

Json utilization_floor(const Value& value) {
  if (value.number() > 1) value.refuse("is a share from 0 to 1.", "Write 0.9 for 90%.");
  return value.number();
}

const ConfigKey* find_key(const std::string& name) {
  const auto found = std::find_if(config_keys().begin(), config_keys().end(),
                                  [&](const ConfigKey& key) { return same_name(key.name, name); });
  return found == config_keys().end() ? nullptr : &*found;
}

constexpr int64_t kMostFiles = 1'000'000'000'000;
constexpr int64_t kMany = 1'000'000'000;

std::vector<ConfigKey> basic_keys() {
  using enum ConfigKey::Role;
  return {
      {"model.name", setting, path_component, nullptr},
      {"model.type", inert, any_word, nullptr},
      {"model.model_size", inert, any_text, nullptr},
      {"framework", inert, any_word, "pytorch"},
      {"workflow.generate_data", inert, yes_or_no, nullptr},
      {"workflow.train", inert, yes_or_no, nullptr},
      {"dataset.data_folder", inert, any_text, nullptr},
      {"dataset.format", setting, format_name, nullptr},
      {"dataset.num_files_train", tunable, whole_number<1, kMostFiles>, nullptr},
      {"dataset.num_subfolders_train", tunable, whole_number<0, 1'000'000>, 0},
      {"dataset.num_samples_per_file", setting, whole_number<1, 100'000'000>, 1},
      {"dataset.record_length_bytes", setting, byte_length<1>, nullptr},
      {"dataset.record_length_bytes_stdev", setting, byte_length<0>, 0},
      {"dataset.record_length_bytes_resize", inert, byte_length<0>, nullptr},
      {"dataset.file_prefix", tunable, path_component, "img"},
      {"dataset.skip_listing", inert, yes_or_no, nullptr},
      {"dataset.listing_validation_interval", inert, whole_number<0, kMostFiles>, nullptr},
      {"reader.data_loader", inert, loader_name, "pytorch"},
      {"reader.batch_size", setting, whole_number<1, kMany>, nullptr},
      {"reader.read_threads", tunable, whole_number<0, 4096>, 1},
      {"reader.computation_threads", inert, whole_number<0, kMany>, nullptr},
      {"reader.prefetch_size", tunable, whole_number<0, kMany>, 2},
      {"reader.transfer_size", tunable, byte_length<1>, nullptr},
      {"reader.odirect", tunable, yes_or_no, false},
      {"reader.file_shuffle", setting, shuffle_mode, "seed"},
      {"reader.sample_shuffle", setting, shuffle_mode, "seed"},
      {"reader.multiprocessing_context", inert, any_word, nullptr},
      {"storage.storage_root", inert, any_text, nullptr},
      {"storage.storage_type", inert, store_name, nullptr},
      {"storage.storage_options.prefetch_window", tunable, whole_number<1, kMany>, nullptr},
      {"train.epochs", setting, whole_number<1, 100'000>, 1},
      {"train.total_training_steps", setting, whole_number<-1, kMostFiles>, nullptr},
      {"train.seed", setting, whole_number<0, Value::kLargest>, 123},
      {"train.seed_change_epoch", setting, yes_or_no, true},
      // Checkpoints read these, and put what defines them among the settings.
      {"workflow.checkpoint", inert, yes_or_no, false},
      {"model.model_size_bytes", inert, any_text, nullptr},
      {"checkpoint.checkpoint_folder", inert, any_text, nullptr},
      {"checkpoint.model", inert, any_text, nullptr},
      {"checkpoint.scale", inert, any_text, nullptr},
      {"checkpoint.steps_between_checkpoints", inert, whole_number<-1, kMostFiles>, nullptr},
      {"checkpoint.checkpoint_after_epoch", inert, whole_number<1, kMany>, nullptr},
      {"checkpoint.epochs_between_checkpoints", inert, whole_number<1, kMany>, nullptr},
      {"checkpoint.fsync", inert, yes_or_no, nullptr},
      {"checkpoint.async", inert, yes_or_no, nullptr},
      {"checkpoint.copy_bytes_per_s", inert, any_text, nullptr},
      {"metric.au", setting, utilization_floor, 0.9},
  };
}

/// For other formats than npz and jpeg, for evaluation, and for DLIO's own files.
std::vector<ConfigKey> further_keys() {
  using enum ConfigKey::Role;
  std::vector<ConfigKey> keys = {
      {"dataset.parquet.columns", setting, parquet_columns, nullptr},
      {"dataset.parquet.row_group_size", setting, whole_number<1, kMany>, nullptr},
      {"dataset.hdf5.chunk_dims", setting, list_of<whole_number<1, kMany>>, nullptr},
      {"dataset.hdf5.arrays", setting, list_of<any_text>, nullptr},
      {"dataset.hdf5.whole_files", setting, yes_or_no, nullptr},
      {"reader.shuffle_size", setting, whole_number<0, kMany>, nullptr},
      {"storage.storage_options.columns", setting, list_of<any_text>, nullptr},
      {"storage.storage_options.prefetch_workers", tunable, whole_number<1, 4096>, nullptr},
      {"workflow.evaluation", setting, yes_or_no, nullptr},
      // Without workflow.evaluation these change nothing that is timed.
      {"dataset.num_files_eval", inert, whole_number<0, kMostFiles>, nullptr},
      {"dataset.num_subfolders_eval", inert, whole_number<0, 1'000'000>, nullptr},
      {"reader.batch_size_eval", inert, whole_number<1, kMany>, nullptr},
      {"evaluation.eval_after_epoch", inert, whole_number<1, kMany>, nullptr},
      {"evaluation.epochs_between_evals", inert, whole_number<0, kMany>, nullptr},
      // These are translated into others, or checked against them.
      {"dataset.record_dims", inert, list_of<whole_number<1, kMany>>, nullptr},
      {"dataset.record_element_type", inert, element_type, nullptr},
      {"dataset.compression", inert, any_word, nullptr},
      {"dataset.enable_chunking", inert, yes_or_no, nullptr},
      {"dataset.chunk_size", inert, byte_length<0>, nullptr},
      {"dataset.hdf5.num_dset_per_record", inert, whole_number<1, kMany>, nullptr},
      {"dataset.hdf5.max_shape", inert, list_of<any_text>, nullptr},
      {"storage.storage_library", inert, library_name, nullptr},
      {"storage.storage_options.endpoint_url", inert, endpoint_address, nullptr},
      {"model.optimization_groups", inert, list_of<any_text>, nullptr},
      {"model.layer_parameters", inert, list_of<any_text>, nullptr}};
  for (const std::string& shape : split("num_layers model_datatype optimizer_datatype parallelism.tensor "
                                        "parallelism.pipeline parallelism.data "
                                        "parallelism.zero_stage transformer.vocab_size "
                                        "transformer.hidden_size transformer.ffn_hidden_size "
                                        "transformer.num_attention_heads transformer.num_kv_heads",
                                        " "))
    keys.push_back({"model." + shape, inert, any_text, nullptr});
  for (const std::string time : kTimeKeys) {
    const ConfigKey::Role role = time.starts_with("evaluation") ? inert : setting;
    keys.push_back({time, role, time_length, nullptr});
    keys.push_back({time + "_type", role, distribution_name, nullptr});
    for (const char* figure : kTimeFigures) keys.push_back({time + "_" + figure, role, time_length, nullptr});
  }
  return keys;
}

}  // namespace

const std::vector<ConfigKey>& config_keys() {
  static const std::vector<ConfigKey> keys = [] {
    std::vector<ConfigKey> all = basic_keys();
    std::ranges::move(further_keys(), std::back_inserter(all));
    return all;
  }();
  return keys;
}

void KeyValues::add(const std::string& typed_key, const Value& value) {
  const bool is_map = value.kind() == Value::Kind::map;
  // Older files give the model as a bare name.
  const std::string key = same_name(typed_key, "model") && !is_map ? "model.name" : modern_name(typed_key);
  if (!value || is_dispensable(key, value)) return;
  const ConfigKey* known = find_key(key);
  if (is_map && (known == nullptr || std::ranges::count(kTimeKeys, key) > 0)) {
    for (const Value& entry : value.entries()) add(key + "." + entry.key(), entry);
  } else if (known == nullptr) {
    std::vector<std::string> names;
    for (const ConfigKey& candidate : config_keys()) names.push_back(candidate.name);
    value.refuse("is not a known key.", suggest(key, names) + " `configview` shows the keys in use.");
  } else if (value.kind() == Value::Kind::scalar && value.text().find("${") != std::string::npos) {
    value.refuse("refers to another value, and Stoker does not resolve Hydra's ${...}.",
                 "Write the value itself.");
  } else if (Json parsed = known->parse(value); !parsed.is_null()) {
    values_[known->name] = std::move(parsed);
  }
}

void KeyValues::add_tree(const Value& tree) {
  for (const Value& entry : tree.entries()) {
    if (same_name(entry.key(), "workload")) {
      add_tree(entry);
    } else {
      add(entry.key(), entry);
    }
  }
}

void KeyValues::add_assignments(const Value& words) {
  for (const Value& assignment : read_assignments(words)) {
    const std::string& key = assignment.name();
    const std::string value = assignment.text();
    const bool is_yaml = (value.starts_with('[') && value.ends_with(']')) ||
                         (value.starts_with('{') && value.find(": ") != std::string::npos);
    add(key, is_yaml ? parse_yaml(fmt::format("{}: {}", key, value), "--params")[key] : assignment);
  }
}

void KeyValues::set(const std::string& key, Json value) { values_[key] = std::move(value); }

Json KeyValues::operator[](const std::string& key) const {
  const auto found = values_.find(key);
  return found != values_.end() ? found->second : find_key(key)->fallback;
}

void KeyValues::lay_over(const KeyValues& later) {
  for (const std::string time : kTimeKeys) {
    if (later.has(time) || later.has(time + "_type"))
      std::erase_if(values_, [&](const auto& entry) { return entry.first.starts_with(time + "_"); });
  }
  if (later.has("dataset.record_length_bytes")) erase("dataset.record_dims");
  for (const auto& [key, value] : later.values_) values_[key] = value;
}

Json KeyValues::nested(std::initializer_list<ConfigKey::Role> roles) const {
  Json tree = Json::object();
  for (const ConfigKey& key : config_keys()) {
    const Json value = (*this)[key.name];
    if (value.is_null() || std::count(roles.begin(), roles.end(), key.role) == 0) continue;
    Json* node = &tree;
    for (const std::string& part : split(key.name, ".")) node = &(*node)[part];
    *node = value;
  }
  return tree;
}

}  // namespace stoker::training
