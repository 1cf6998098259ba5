#include "workloads/training/keys.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/tree.h"
#include "workloads/formats/format.h"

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
Json time_length(const Value& value) { return value.seconds(); }
Json format_name(const Value& value) { return value.one_of(formats::format_names()); }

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

}  // namespace

const std::vector<ConfigKey>& config_keys() {
  using enum ConfigKey::Role;
  constexpr int64_t kMostFiles = 1'000'000'000'000;
  constexpr int64_t kMany = 1'000'000'000;
  static const std::vector<ConfigKey> keys = {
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
      {"reader.data_loader", inert, any_word, "pytorch"},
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
      {"storage.storage_type", inert, any_word, nullptr},
      {"storage.storage_options.prefetch_window", tunable, whole_number<1, kMany>, nullptr},
      {"train.epochs", setting, whole_number<1, 100'000>, 1},
      {"train.computation_time", setting, time_length, nullptr},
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
  return keys;
}

void KeyValues::add(const std::string& key, const Value& value) {
  const ConfigKey* known = find_key(key);
  if (known == nullptr && value.kind() == Value::Kind::map) {
    for (const Value& entry : value.entries()) add(key + "." + entry.key(), entry);
  } else if (known == nullptr && value) {
    std::vector<std::string> names;
    for (const ConfigKey& candidate : config_keys()) names.push_back(candidate.name);
    value.refuse("is not a known key.", suggest(key, names) + " `configview` shows the keys in use.");
  } else if (value) {
    values_[known->name] = known->parse(value);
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
  for (const Value& word : words.items()) {
    const std::string text = word.text();
    const size_t equals = text.find('=');
    if (equals == std::string::npos) {
      word.refuse(fmt::format("takes KEY=VALUE, not '{}'.", printable(text)),
                  "Write it as in reader.read_threads=8.");
    }
    // Hydra's spelling, ++workload.reader.read_threads=8, works too.
    std::string key(trim(text.substr(0, equals)));
    key.erase(0, key.find_first_not_of('+'));
    if (lower(key).starts_with("workload.")) key.erase(0, key.find('.') + 1);
    add(key, Value(Value::Kind::scalar, key, word.place(), text.substr(equals + 1)));
  }
}

void KeyValues::set(const std::string& key, Json value) { values_[key] = std::move(value); }

Json KeyValues::operator[](const std::string& key) const {
  const auto found = values_.find(key);
  return found != values_.end() ? found->second : find_key(key)->fallback;
}

void KeyValues::lay_over(const KeyValues& later) {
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
