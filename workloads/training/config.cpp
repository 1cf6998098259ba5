#include "workloads/training/config.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/builtin.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "engine/run/folder_check.h"
#include "engine/run/folder_list.h"
#include "engine/run/run_flags.h"
#include "workloads/formats/parquet.h"
#include "workloads/training/dlio_keys.h"
#include "workloads/training/found_data.h"
#include "workloads/training/report/metrics.h"

namespace stoker::training {
namespace {

constexpr const char* kModelFolder = "workloads/training";
constexpr uint64_t kRowGroupRows = 1024;

/// The model's own file: the one named, or the built-in one that --config-file names.
TrainingSettings read_model(const Request& request, const TrainingSettings& overrides, Config& config) {
  const bool named_by_file = request.model.empty() && overrides.model_name.given();
  const std::string name = named_by_file ? *overrides.model_name : request.model;
  if (name.empty()) throw Refusal("training needs a model.", suggest("", builtin_names(kModelFolder)));
  config.builtin_model = find_builtin(kModelFolder, name).has_value();
  TrainingSettings keys;
  if (config.builtin_model || !named_by_file)
    keys.read_keys(load_config(kModelFolder, name, "model"), AnySetting::Source::model);
  keys.settle();
  return keys;
}

/// Without --accelerator-type: the built-in accelerator whose batch and time a whole workload states, or
/// else the newest that has a time for the model.
std::optional<AcceleratorProfile> choose_accelerator(const Overrides& overrides, const std::string& model) {
  if (overrides.accelerator.given()) return load_accelerator(*overrides.accelerator);
  if (overrides.stand_alone && overrides.batch_size.given() && overrides.compute_time.mean.given()) {
    for (const std::string& name : builtin_names("accelerators")) {
      AcceleratorProfile profile = load_accelerator(name);
      const auto step = profile.models.find(lower(model));
      if (step != profile.models.end() && overrides.batch_size.json() == step->second.batch_size &&
          overrides.compute_time.mean.json() == step->second.computation_s)
        return profile;
    }
    return std::nullopt;
  }
  for (const char* name : {"b200", "h100"}) {
    if (AcceleratorProfile profile = load_accelerator(name); profile.models.contains(lower(model)))
      return profile;
  }
  return std::nullopt;
}

void apply_accelerator(const Overrides& overrides, TrainingSettings& keys, Config& config) {
  const std::string model = *(overrides.model_name.given() ? overrides.model_name : keys.model_name);
  const std::optional<AcceleratorProfile> profile = choose_accelerator(overrides, model);
  config.accelerator = profile ? profile->name : "custom";
  config.builtin_accelerator = profile && profile->builtin;
  const bool timed_by_user = overrides.compute_time.mean.given() || keys.compute_time.mean.given();
  if (profile && (profile->models.contains(lower(model)) || !timed_by_user)) {
    config.step = profile->step_for(model);
    TrainingSettings timed;
    timed.batch_size.set(config.step.batch_size);
    timed.compute_time.mean.set(config.step.computation_s);
    keys.lay_over(timed);
    config.keys.lay_over(timed);
  }
}

void require_key(const AnySetting& row) {
  if (row.has_value()) return;
  throw Refusal(fmt::format("the configuration lacks {}.", row.name()),
                fmt::format("Add it to the file, or give --params {}=VALUE.", row.name()));
}

std::vector<formats::Column> columns_of(const TrainingSettings& keys) {
  return keys.columns.given() ? keys.columns.json().get<std::vector<formats::Column>>()
                              : std::vector<formats::Column>();
}

formats::Arrangement arrangement_from_keys(const Config& config) {
  const Json& format = config.keys.format.json();
  if (format == "hdf5") return {.chunk_dims = config.keys.chunk_dims.value_or({})};
  if (format != "parquet") return {};
  return {.columns = columns_of(config.keys),
          .row_group_rows = config.keys.row_group_rows.value_or(kRowGroupRows)};
}

/// Columns decide the length of a record, but a length of the user's own replaces the model's columns.
void settle_columns(const TrainingSettings& overrides, Config& config) {
  const double bytes = std::ceil(formats::row_bytes(arrangement_from_keys(config).columns));
  if (bytes == 0 || config.keys.record_bytes.json() == bytes) return;
  if (overrides.record_bytes.given() && !overrides.columns.given()) {
    config.keys.columns.reset();
  } else {
    config.keys.record_bytes.set_whole(std::min(bytes, 0x1p61));
  }
}

DatasetSpec spec_from_keys(const Config& config, const Shard& shard) {
  const auto subfolders = *config.keys.subfolders;
  const auto eval_subfolders = config.keys.eval_subfolders.value_or(0);
  return {.model = *config.keys.model_name,
          .format = *config.keys.format,
          .prefix = *config.keys.file_prefix,
          .subfolders = subfolders > 1 ? subfolders : 0,
          .samples_per_file = *config.keys.samples_per_file,
          .record_length_bytes = *config.keys.record_bytes,
          .record_length_stdev = *config.keys.record_stdev,
          .seed = *config.keys.seed,
          .shard = shard,
          .eval_files = config.keys.eval_files.value_or(0),
          .eval_subfolders = eval_subfolders > 1 ? eval_subfolders : 0,
          .arrangement = arrangement_from_keys(config)};
}

/// A run takes what the user left unsaid from the dataset. In closed and open, the rules then judge it.
void adopt_dataset(const DatasetSpec& found, const TrainingSettings& overrides, TrainingSettings& keys) {
  if (!overrides.format.given()) keys.format.set(found.format);
  if (!overrides.file_prefix.given()) keys.file_prefix.set(found.prefix);
  if (!overrides.subfolders.given()) keys.subfolders.set(found.subfolders);
  if (!overrides.samples_per_file.given()) keys.samples_per_file.set(found.samples_per_file);
  if (!overrides.record_bytes.given()) keys.record_bytes.set_whole(found.record_length_bytes);
  if (!overrides.record_stdev.given()) keys.record_stdev.set_whole(found.record_length_stdev);

  // The rarer keys are left out where they have their usual values.
  const auto adopt = [](const AnySetting& stated, auto& row, const auto& value, bool is_usual) {
    if (stated.given()) return;
    row.reset();
    if (!is_usual) row.set(value);
  };
  const auto& [columns, rows, chunk_dims] = found.arrangement;
  adopt(overrides.eval_files, keys.eval_files, found.eval_files, found.eval_files == 0);
  adopt(overrides.eval_subfolders, keys.eval_subfolders, found.eval_subfolders, found.eval_subfolders == 0);
  adopt(overrides.row_group_rows, keys.row_group_rows, rows, rows == 0 || rows == kRowGroupRows);
  adopt(overrides.chunk_dims, keys.chunk_dims, chunk_dims, chunk_dims.empty());
  // The same columns keep their marks for reading.
  if (columns_of(keys) != columns) adopt(overrides.columns, keys.columns, Json(columns), columns.empty());
}

/// Returns the dataset's description if Stoker made it.
std::optional<DatasetSpec> look_at_dataset(const Site& site, const TrainingSettings& overrides,
                                           const TrainingSettings& stated, Config& config) {
  const std::string& folder = config.folders[site.rank][0];
  if (const auto manifest = site.peek(join_path(folder, kManifestFile))) {
    DatasetSpec made = spec_of(parse_claim(folder, kManifestFile, *manifest));
    adopt_dataset(made, overrides, config.keys);
    return made;
  }
  if (!site.peek(join_path(folder, kClaimFile))) adopt_found_data(site, stated, config);
  return std::nullopt;
}

std::vector<std::vector<std::string>> place_dataset(const Request& request, const Config& config,
                                                    const Site& site) {
  const Text& data_dir = config.keys.data_dir;
  if (data_dir.given() || !config.keys.data_folder.given())
    return place_folders_of(data_dir, data_dir.value_or(""), *config.keys.model_name, request, site);
  // DLIO's key names the model's own folder, below storage_root if it is relative. On S3 that is the bucket.
  auto folder = *config.keys.data_folder;
  const auto root = config.keys.storage_root.value_or("");
  const bool in_bucket = config.keys.storage_type.json() == "s3" && !root.empty();
  const StoreKind& objects = *std::ranges::find(all_stores(), true, &StoreKind::has_objects);
  if (folder.find("://") == std::string::npos && (in_bucket || !folder.starts_with('/'))) {
    folder = join_path(root, folder.substr(std::min(folder.find_first_not_of('/'), folder.size())));
    if (in_bucket && !folder.starts_with(objects.scheme)) folder.insert(0, objects.scheme);
  }
  Request placed = request;
  const bool touches_storage = request.store_kind().keeps_data && request.action != Action::configview &&
                               request.action != Action::datasize;
  if (!touches_storage && folder.starts_with(objects.scheme)) placed.store = objects.word;
  const auto [named, own] = split_model_folder(folder);
  return place_folders_of(data_dir, named, own, std::move(placed), site);
}

void size_dataset(const Request& request, const Site& site, Config& config) {
  const RunFlags flags(request);
  const uint64_t most = config.keys.max_accelerators.value_or(0);
  uint64_t slots = 0;
  for (const Host& host : site.hosts) slots += std::max(host.slots, 1);
  config.accelerators = config.keys.accelerators.value_or(most > 0 ? most : slots);

  const std::vector<Host> hosts = distinct_hosts(site.hosts);
  double memory = 0;
  for (const Host& host : hosts) memory += static_cast<double>(host.memory_bytes);
  const bool declared = flags.host_memory_gib.given();
  const double each = declared ? *flags.host_memory_gib * kGiB : memory / static_cast<double>(hosts.size());
  const auto host_count = static_cast<double>(
      std::clamp<uint64_t>(flags.host_count.value_or(1), hosts.size(), kMostAccelerators));

  config.sizing = {.accelerators = std::max<uint64_t>(config.accelerators, most),
                   .batch_size = *config.keys.batch_size,
                   .samples_per_file = *config.keys.samples_per_file,
                   .record_length_bytes = *config.keys.record_bytes,
                   .client_memory_bytes = each * host_count};
  config.sized_by_flags = most > 0 || config.keys.accelerators.given() || declared;
}

/// Each of WebDataset's workers streams shards of its own, so all get as many.
uint64_t files_by_rule(const Config& config) {
  if (formats::find_format(*config.keys.format).access != formats::Access::shards)
    return config.sizing.files();
  return round_up(config.sizing.files(),
                  config.sizing.accelerators * std::max<uint64_t>(*config.keys.read_threads, 1));
}

uint64_t choose_file_count(const Request& request, const Config& config, const TrainingSettings& overrides,
                           uint64_t existing) {
  if (request.action == Action::datasize) return files_by_rule(config);
  if (overrides.files.given()) return *config.keys.files;
  if (request.is_whatif() && existing > 0) return existing;
  const bool by_rule = !request.is_whatif() || config.sized_by_flags || !config.keys.files.given();
  return by_rule ? files_by_rule(config) : *config.keys.files;
}

void check_dataset_spec(const Request& request, const Config& config) {
  const DatasetSpec& spec = config.dataset;
  const formats::Format& format = formats::find_format(spec.format);
  if (spec.samples_per_file > 1 && !format.holds_many_samples) {
    throw Refusal(fmt::format("a {} file holds one sample, not {}.", spec.format, spec.samples_per_file),
                  "Set dataset.num_samples_per_file=1, or choose another dataset.format.");
  }
  const bool must_make = request.action == Action::datagen || *RunFlags(request).verify;
  if (format.content == nullptr && must_make) {
    throw Refusal(fmt::format("dataset.format is {}, which Stoker can read but not generate.", spec.format),
                  "Choose npz, npy, jpeg, hdf5, tfrecord, parquet, tar or indexed_binary.");
  }
  const double samples = static_cast<double>(spec.all_files()) * static_cast<double>(spec.samples_per_file);
  if (const double bytes = samples * (spec.record_length_bytes + spec.record_length_stdev); bytes > 0x1p60) {
    throw Refusal(fmt::format("the dataset would take {}, and the most is 1 EiB.", format_bytes(bytes)),
                  "Check the dataset's keys and the flags that size it.");
  }
}

bool is_off(const Json& value) { return value.is_boolean() ? !value.get<bool>() : value == 0; }

/// The keys that the rules judge: those that differ from the model's and the accelerator's.
std::vector<std::string> changed_keys(const TrainingSettings& keys, const TrainingSettings& standard) {
  const std::vector<const AnySetting*> own = keys.rows();
  const std::vector<const AnySetting*> usual = standard.rows();
  std::vector<std::string> changed;
  for (size_t nth = 0; nth < own.size(); ++nth) {
    const AnySetting& row = *own[nth];
    const bool is_judged = row.field().role != Role::site || &row == &keys.framework ||
                           &row == &keys.data_loader || &row == &keys.saves;
    if (is_judged && row.json() != usual[nth]->json() && (usual[nth]->has_value() || !is_off(row.json())))
      changed.push_back(row.name());
  }
  return changed;
}

/// A key that only repeats the model's value, as in what `configview` prints, asks for nothing.
void note_keys_without_effect(const TrainingSettings& keys, const TrainingSettings& standard) {
  const std::vector<const AnySetting*> own = keys.rows();
  const std::vector<const AnySetting*> usual = standard.rows();
  std::vector<std::string> names = keys.dropped;
  for (size_t nth = 0; nth < own.size(); ++nth) {
    const AnySetting& row = *own[nth];
    if (row.field().help == kChangesNoIo && row.given_by_user() && row.json() != usual[nth]->json())
      names.push_back(row.name());
  }
  note_no_io(names);
}

/// Names the keys that the command's store and folder override, and leaves them out of the configuration.
void drop_overridden_place(const Request& request, TrainingSettings& keys) {
  if (!keys.data_dir.given()) return;
  std::vector<std::string> names;
  const auto drop = [&](auto& row) {
    if (!row.given()) return;
    names.push_back(row.name());
    row.reset();
  };
  const StoreKind& store = request.store_kind();
  const std::string type = keys.storage_type.value_or("");
  if (type == "s3" ? store.has_file_system : store.has_objects && type != "direct_fs")
    drop(keys.storage_type);
  drop(keys.storage_root);
  drop(keys.data_folder);
  if (names.empty()) return;
  warn_once(fmt::format("The command's store and folder ({} {}) override {}.", keys.data_dir.typed().name(),
                        printable(*keys.data_dir), join(names, ", ")));
}

/// Sets the counts of files, and the dataset as it is or is to be.
void settle_dataset(const Request& request, const Site& site, const TrainingSettings& overrides,
                    const std::optional<DatasetSpec>& made, Config& config) {
  const FolderGroups groups(Plan{.folders = config.folders});
  const auto group_count = static_cast<uint64_t>(groups.count());
  uint64_t existing = made ? made->files : 0;
  if (config.found) existing = config.found->train.count() * group_count;
  config.files = choose_file_count(request, config, overrides, existing);
  config.keys.files.set(config.files);
  config.dataset = spec_from_keys(config, {.group = static_cast<uint64_t>(groups.group_of_rank[site.rank]),
                                           .groups = group_count,
                                           .folders = config.folders[site.rank].size()});
  config.eval_files = config.dataset.eval_files;
  config.dataset.files = existing > 0 ? existing : config.files;
  if (made) {
    config.dataset.seed = made->seed;  // A run's own seed only shuffles.
    if (made->eval_files >= config.eval_files) config.dataset.eval_files = made->eval_files;
  }
  if (config.found) check_found_data(request, config, site);
  check_dataset_spec(request, config);
}

}  // namespace

Overrides::Overrides(const Request& request) {
  const RunFlags flags(request);
  if (flags.config_file.given()) read_keys(read_yaml_file(*flags.config_file), AnySetting::Source::user);
  stand_alone = request.model.empty() && format.given();
  if (stand_alone) {
    if (!model_name.given()) model_name.set("default");
    if (!file_shuffle.given()) file_shuffle.set("off");
    if (!sample_shuffle.given()) sample_shuffle.set("off");
  }
  settle();
  TrainingSettings typed;
  typed.read_assignments(flags.params.typed());
  typed.read_flags(request.options);
  if (flags.direct.given()) typed.direct.set(*flags.direct);
  lay_over(typed);
  settle();
}

std::vector<std::vector<std::string>> place_folders_of(const Text& row, const std::string& text,
                                                       std::string_view subfolder, Request request,
                                                       const Site& site) {
  const std::string name = row.typed() ? row.typed().name() : row.name();
  request.options.set(row.name(), Value(Value::Kind::scalar, name, row.typed().place(), text));
  auto folders = place_folders(request, row.name(), subfolder, site);
  const bool moves_files = site.admit && request.store_kind().has_file_system &&
                           request.action != Action::configview && request.action != Action::datasize;
  if (!moves_files) return folders;
  for (const std::string& folder : folders.at(site.rank)) {
    for (const char* part : {"train", "valid"}) require_one_storage(folder, join_path(folder, part));
  }
  return folders;
}

std::vector<std::string> Config::wanted_parts() const {
  if (keys.format.json() == "hdf5") return keys.arrays.value_or({});
  if (keys.wanted_columns.given()) return *keys.wanted_columns;
  std::vector<std::string> marked;
  const Json& columns = keys.columns.json();
  for (const Json& column : columns) {
    if (column.value("read", true)) marked.push_back(column["name"]);
  }
  if (marked.size() == columns.size()) marked.clear();
  return marked;
}

Config resolve_config(const Request& request, const Site& site) {
  Config config;
  const Overrides overrides(request);
  TrainingSettings standard = read_model(request, overrides, config);
  TrainingSettings stated = config.builtin_model ? TrainingSettings() : standard;
  stated.files.reset();
  stated.lay_over(overrides);
  if (!overrides.stand_alone) config.keys = standard;
  if (!overrides.model_name.given()) require_key(standard.model_name);
  TrainingSettings so_far = config.keys;
  so_far.lay_over(overrides);
  check_workflow(request, so_far);
  apply_accelerator(overrides, standard, config);
  config.keys.lay_over(overrides);
  if (!config.evaluates()) config.keys.evaluates.reset();
  // DLIO's defaults, which a file that only generates relies on.
  if (overrides.stand_alone && !config.keys.batch_size.given()) config.keys.batch_size.set(1);
  if (overrides.stand_alone && !config.keys.compute_time.mean.given())
    config.keys.compute_time.mean.set_whole(0);
  settle_columns(overrides, config);
  require_key(config.keys.batch_size);
  require_key(config.keys.compute_time.mean);
  config.folders = place_dataset(request, config, site);

  std::optional<DatasetSpec> made;
  if (request.action == Action::run || request.action == Action::search)
    made = look_at_dataset(site, overrides, stated, config);
  require_key(config.keys.format);
  require_key(config.keys.record_bytes);
  size_dataset(request, site, config);
  settle_dataset(request, site, overrides, made, config);
  check_supported(request, config);

  config.changed = changed_keys(config.keys, standard);
  note_keys_without_effect(overrides, standard);
  drop_overridden_place(request, config.keys);
  if (config.step.origin.empty() || config.keys.compute_time.mean.json() != config.step.computation_s)
    config.step = {.origin = "user"};
  config.step.batch_size = *config.keys.batch_size;
  config.step.computation_s = *config.keys.compute_time.mean;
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
  const DatasetSpec& dataset = config.dataset;
  const double nominal_bytes =
      static_cast<double>(config.files * dataset.samples_per_file) * dataset.record_length_bytes;
  Plan plan{.model = dataset.model,
            .settings = config.keys.saved(Role::setting),
            .tunables = config.keys.saved(Role::tunable),
            .changed = config.changed,
            .configuration = config.keys.configuration(),
            .hosts = site.hosts,
            .folders = config.folders};
  if (config.evaluates()) {
    plan.settings["evaluation"] = lookup(plan.configuration, "evaluation");
    plan.settings["evaluation"]["batch_size"] = config.keys.eval_batch_size.value_or(1);
  }
  plan.settings["accelerator"] = config.accelerator;
  plan.tunables["num_files_train"] = config.files;
  plan.sizing =
      metrics_of({{metric::kFiles, config.files},
                  {metric::kSubfolders, dataset.subfolders},
                  {metric::kTotalBytes, static_cast<uint64_t>(nominal_bytes)},
                  {metric::kRequiredFiles, config.sizing.files()},
                  {metric::kBoundBy,
                   config.sizing.files_for_steps() >= config.sizing.files_for_memory() ? "steps" : "memory"},
                  {metric::kSizedFor, config.sizing},
                  {metric::kSizedByFlags, config.sized_by_flags},
                  {metric::kFoundData, config.found != nullptr},
                  {metric::kBuiltinModel, config.builtin_model},
                  {metric::kBuiltinAccelerator, config.builtin_accelerator},
                  {metric::kComputeTimeOrigin, config.step.origin}});
  plan.needs.files = config.files;
  return plan;
}

}  // namespace stoker::training
