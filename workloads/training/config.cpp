#include "workloads/training/config.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/builtin.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"

namespace stoker::training {
namespace {

constexpr const char* kModelFolder = "workloads/training";
constexpr int64_t kMostAccelerators = 1'000'000;

KeyValues read_overrides(const Request& request) {
  KeyValues overrides;
  if (const Value file = request.options["--config-file"]) overrides.add_tree(read_yaml_file(file.text()));
  overrides.add_assignments(request.options["--params"]);
  return overrides;
}

/// The model's own file: the one named, or the built-in one that --config-file names.
KeyValues read_model(const Request& request, const KeyValues& overrides, Config& config) {
  const bool named_by_file = request.model.empty() && overrides.has("model.name");
  const std::string name = named_by_file ? overrides["model.name"].get<std::string>() : request.model;
  if (name.empty()) throw Refusal("training needs a model.", suggest("", builtin_names(kModelFolder)));
  config.builtin_model = find_builtin(kModelFolder, name).has_value();
  KeyValues keys;
  if (config.builtin_model || !named_by_file) keys.add_tree(load_config(kModelFolder, name, "model"));
  return keys;
}

/// Without --accelerator-type: the newest built-in accelerator that has a time for the model.
std::optional<AcceleratorProfile> choose_accelerator(const Request& request, const std::string& model) {
  if (const Value name = request.options["--accelerator-type"]) return load_accelerator(name.text());
  for (const char* name : {"b200", "h100"}) {
    if (AcceleratorProfile profile = load_accelerator(name); profile.models.contains(lower(model)))
      return profile;
  }
  return std::nullopt;
}

void apply_accelerator(const Request& request, const KeyValues& overrides, KeyValues& keys, Config& config) {
  const auto model = (overrides.has("model.name") ? overrides : keys)["model.name"].get<std::string>();
  const std::optional<AcceleratorProfile> profile = choose_accelerator(request, model);
  config.accelerator = profile ? profile->name : "custom";
  config.builtin_accelerator = profile && profile->builtin;
  const bool timed_by_user = overrides.has("train.computation_time") || keys.has("train.computation_time");
  if (profile && (profile->models.contains(lower(model)) || !timed_by_user)) {
    config.step = profile->step_for(model);
    keys.set("reader.batch_size", config.step.batch_size);
    keys.set("train.computation_time", config.step.computation_s);
  }
}

void require_keys(const KeyValues& keys, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (keys[name].is_null()) {
      throw Refusal(fmt::format("the configuration lacks {}.", name),
                    fmt::format("Add it to the file, or give --params {}=VALUE.", name));
    }
  }
}

DatasetSpec spec_from_keys(const Config& config, const Shard& shard) {
  const auto subfolders = config.get<uint64_t>("dataset.num_subfolders_train");
  return {.model = config.get<std::string>("model.name"),
          .format = config.get<std::string>("dataset.format"),
          .prefix = config.get<std::string>("dataset.file_prefix"),
          .subfolders = subfolders > 1 ? subfolders : 0,
          .samples_per_file = config.get<uint64_t>("dataset.num_samples_per_file"),
          .record_length_bytes = config.get<double>("dataset.record_length_bytes"),
          .record_length_stdev = config.get<double>("dataset.record_length_bytes_stdev"),
          .seed = config.get<uint64_t>("train.seed"),
          .shard = shard};
}

/// A run takes what the user left unsaid from the dataset. In closed and open, the rules then judge it.
void adopt_dataset(const DatasetSpec& found, const KeyValues& overrides, KeyValues& keys) {
  const auto whole_if_possible = [](double value) {
    return value == std::floor(value) ? Json(static_cast<int64_t>(value)) : Json(value);
  };
  const std::pair<const char*, Json> values[] = {
      {"dataset.format", found.format},
      {"dataset.file_prefix", found.prefix},
      {"dataset.num_subfolders_train", found.subfolders},
      {"dataset.num_samples_per_file", found.samples_per_file},
      {"dataset.record_length_bytes", whole_if_possible(found.record_length_bytes)},
      {"dataset.record_length_bytes_stdev", whole_if_possible(found.record_length_stdev)}};
  for (const auto& [key, value] : values) {
    if (!overrides.has(key)) keys.set(key, value);
  }
}

std::vector<std::vector<std::string>> place_dataset(const Request& request, const Config& config,
                                                    const Site& site) {
  if (request.options["--data-dir"] || !config.keys.has("dataset.data_folder")) {
    return place_folders(request, "--data-dir", config.get<std::string>("model.name"), site);
  }
  // DLIO's key names the model's own folder, below storage_root if it is relative.
  const auto folder = config.get<std::string>("dataset.data_folder");
  const bool is_whole = folder.starts_with('/') || folder.find("://") != std::string::npos;
  Request with_folder = request;
  with_folder.options.set(
      "--data-dir",
      is_whole ? folder : join_path(config.get_or<std::string>("storage.storage_root", ""), folder));
  return place_folders(with_folder, "--data-dir", "", site);
}

void size_dataset(const Request& request, const Site& site, Config& config) {
  const Options& options = request.options;
  const int64_t most = options["--max-accelerators"].integer_or(0, 1, kMostAccelerators);
  int64_t slots = 0;
  for (const Host& host : site.hosts) slots += std::max(host.slots, 1);
  config.accelerators =
      options["--num-accelerators"].integer_or(most > 0 ? most : slots, 1, kMostAccelerators);

  const std::vector<Host> hosts = distinct_hosts(site.hosts);
  double memory = 0;
  for (const Host& host : hosts) memory += static_cast<double>(host.memory_bytes);
  const auto known_hosts = static_cast<int64_t>(hosts.size());
  const Value declared = options["--client-host-memory-in-gb"];
  const double each =
      declared ? declared.positive_number() * kGiB : memory / static_cast<double>(known_hosts);
  const auto host_count = static_cast<double>(
      std::max(known_hosts, options["--num-client-hosts"].integer_or(1, 1, kMostAccelerators)));

  config.sizing = {.accelerators = std::max<uint64_t>(config.accelerators, most),
                   .batch_size = config.get<uint64_t>("reader.batch_size"),
                   .samples_per_file = config.get<uint64_t>("dataset.num_samples_per_file"),
                   .record_length_bytes = config.get<double>("dataset.record_length_bytes"),
                   .client_memory_bytes = each * host_count};
  config.sized_by_flags = most > 0 || options["--num-accelerators"] || declared;
}

uint64_t choose_file_count(const Request& request, const Config& config, const KeyValues& overrides,
                           const std::optional<DatasetSpec>& found) {
  if (request.action == "datasize") return config.sizing.files();
  if (overrides.has("dataset.num_files_train")) return config.get<uint64_t>("dataset.num_files_train");
  if (request.is_whatif() && found) return found->files;
  const bool by_rule =
      !request.is_whatif() || config.sized_by_flags || !config.keys.has("dataset.num_files_train");
  return by_rule ? config.sizing.files() : config.get<uint64_t>("dataset.num_files_train");
}

void check_dataset_spec(const DatasetSpec& spec) {
  if (spec.samples_per_file > 1 && !formats::find_format(spec.format).holds_many_samples) {
    throw Refusal(fmt::format("a {} file holds one sample, not {}.", spec.format, spec.samples_per_file),
                  "Set dataset.num_samples_per_file=1, or choose another dataset.format.");
  }
  const double samples = static_cast<double>(spec.files) * static_cast<double>(spec.samples_per_file);
  if (const double bytes = samples * (spec.record_length_bytes + spec.record_length_stdev); bytes > 0x1p60) {
    throw Refusal(fmt::format("the dataset would take {}, and the most is 1 EiB.", format_bytes(bytes)),
                  "Check the dataset's keys and the flags that size it.");
  }
}

}  // namespace

Config resolve_config(const Request& request, const Site& site) {
  Config config;
  const KeyValues overrides = read_overrides(request);
  KeyValues standard = read_model(request, overrides, config);
  require_keys(overrides.has("model.name") ? overrides : standard, {"model.name"});
  apply_accelerator(request, overrides, standard, config);
  config.keys = standard;
  config.keys.lay_over(overrides);
  require_keys(config.keys, {"dataset.format", "dataset.record_length_bytes", "reader.batch_size",
                             "train.computation_time"});
  config.folders = place_dataset(request, config, site);

  std::optional<DatasetSpec> found;
  if (const std::string& folder = config.folders[site.rank][0];
      request.action == "run" || request.action == "search") {
    if (const auto manifest = site.peek(join_path(folder, kManifestFile)))
      found = spec_of(parse_claim(folder, kManifestFile, *manifest));
  }
  if (found) adopt_dataset(*found, overrides, config.keys);
  size_dataset(request, site, config);
  config.files = choose_file_count(request, config, overrides, found);
  config.keys.set("dataset.num_files_train", config.files);

  const FolderGroups groups(Plan{.folders = config.folders});
  config.dataset = spec_from_keys(config, {.group = static_cast<uint64_t>(groups.group_of_rank[site.rank]),
                                           .groups = static_cast<uint64_t>(groups.count()),
                                           .folders = config.folders[site.rank].size()});
  config.dataset.files = found ? found->files : config.files;
  if (found) config.dataset.seed = found->seed;  // A run's own seed only shuffles.
  check_dataset_spec(config.dataset);

  for (const ConfigKey& key : config_keys()) {
    const bool only_informs = key.role == ConfigKey::Role::inert && key.fallback.is_null();
    if (!only_informs && config.keys[key.name] != standard[key.name]) config.changed.push_back(key.name);
  }
  if (config.step.origin.empty() || config.keys["train.computation_time"] != config.step.computation_s)
    config.step = {.origin = "user"};
  config.step.batch_size = config.get<uint64_t>("reader.batch_size");
  config.step.computation_s = config.get<double>("train.computation_time");
  return config;
}

std::string sizing_reason(const DatasetSizing& sizing) {
  if (sizing.files_for_steps() >= sizing.files_for_memory()) {
    return fmt::format("{} steps on {}", DatasetSizing::kLeastSteps,
                       plural(sizing.accelerators, "accelerator"));
  }
  return fmt::format("{} × the clients' {} of memory", DatasetSizing::kMemoryMultiple,
                     format_bytes(sizing.client_memory_bytes));
}

Plan base_plan(const Config& config, const Site& site) {
  using enum ConfigKey::Role;
  const DatasetSpec& dataset = config.dataset;
  const double nominal_bytes =
      static_cast<double>(config.files * dataset.samples_per_file) * dataset.record_length_bytes;
  Plan plan{.model = dataset.model,
            .settings = config.keys.nested({setting}),
            .tunables = config.keys.nested({tunable}),
            .changed = config.changed,
            .configuration = config.keys.nested({setting, tunable, inert}),
            .hosts = site.hosts,
            .folders = config.folders};
  plan.settings["accelerator"] = config.accelerator;
  plan.tunables["num_files_train"] = config.files;
  plan.sizing = {
      {"num_files_train", config.files},
      {"num_subfolders_train", dataset.subfolders},
      {"total_bytes", static_cast<uint64_t>(nominal_bytes)},
      {"required_files", config.sizing.files()},
      {"bound_by", config.sizing.files_for_steps() >= config.sizing.files_for_memory() ? "steps" : "memory"},
      {"sized_for", config.sizing},
      {"sized_by_flags", config.sized_by_flags},
      {"builtin_model", config.builtin_model},
      {"builtin_accelerator", config.builtin_accelerator},
      {"compute_time_origin", config.step.origin}};
  plan.needs.files = config.files;
  return plan;
}

}  // namespace stoker::training
