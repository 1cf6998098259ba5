#include "workloads/training/dlio_keys.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/storage/s3/survey.h"

namespace stoker::training {
namespace {

/// Logs, profilers, the client's own memory and threads, and credentials, which must not reach a result.
constexpr const char* kKeysWithoutEffect =
    "hydra logging profiling output.folder output.log_file workflow.debug workflow.profiling "
    "dataset.keep_files dataset.compression_level dataset.generation_buffer_size dataset.data_gen_method "
    "dataset.listing_threads dataset.record_element_bytes dataset.parquet.generation_batch_size "
    "dataset.parquet.use_s3dlio_gen reader.dont_use_mmap reader.pin_memory reader.write_threads "
    "reader.data_loader_sampler reader.transformed_record_dims reader.transformed_record_element_type "
    "checkpoint.type checkpoint.ksm checkpoint.rank_sync checkpoint.recovery_rank_shift "
    "checkpoint.time_between_checkpoints checkpoint.num_checkpoints_write checkpoint.num_checkpoints_read "
    "storage.post_generation_settle_seconds";

/// Those of the S3 client. Saved files have them under `storage` as well as under its `storage_options`.
constexpr const char* kClientOptions =
    "access_key_id secret_access_key session_token region s3_force_path_style s3_max_attempts s3_profile "
    "secure use_full_object_uri sim_log_secs";

struct FixedKey {
  const char* name;
  const char* only_value;  ///< empty if no value is supported
  const char* reason;
};

constexpr const char* kRunsPython = "Stoker runs no Python classes";
constexpr const char* kOtherParquetReader = "it belongs to s3dlio's own Parquet reader";
constexpr FixedKey kFixedKeys[] = {
    {"reader.read_type", "on_demand", "samples are read when they are needed"},
    {"reader.file_access", "multi", "each accelerator reads its own files"},
    {"reader.reader_classname", "", kRunsPython},
    {"reader.data_loader_classname", "", kRunsPython},
    {"checkpoint.checkpoint_mechanism_classname", "", kRunsPython},
    {"checkpoint.mode", "default", "every accelerator saves its part"},
    {"checkpoint.randomize_tensor", "true", "checkpoints are always incompressible"},
    {"dataset.parquet.partition_by", "", "a dataset's files are not partitioned"},
    {"metric.exclude_start_steps", "1", "AU leaves out the first step alone"},
    {"metric.exclude_end_steps", "0", "AU leaves out the first step alone"},
    {"output.metric.exclude_start_steps", "1", "AU leaves out the first step alone"},
    {"output.metric.exclude_end_steps", "0", "AU leaves out the first step alone"},
    {"storage.storage_options.stagger_workers", "true", "readers start a step apart"},
    {"storage.storage_options.simulate_io", "false", "the store `null` does that"},
    {"storage.storage_options.decode", "raw", "nothing is decoded"},
    {"storage.storage_options.decode_output", "none", "nothing is decoded"},
    {"storage.storage_options.prefetch", "", kOtherParquetReader},
    {"storage.storage_options.coalesce_rgs", "", kOtherParquetReader},
    {"storage.storage_options.max_outstanding", "", kOtherParquetReader},
    {"storage.storage_options.footer_cap", "", kOtherParquetReader},
    {"storage.storage_options.footer_batch_size", "", kOtherParquetReader}};

void check_can_generate(const Config& config) {
  const TrainingSettings& keys = config.keys;
  const std::string fix = "Leave it out, or generate the dataset with DLIO: Stoker runs on that.";
  const char* const problem = "which Stoker can read but not generate";
  if (keys.compression.value_or("none") != "none") refuse_value(keys.compression, problem, fix);
  if (!keys.record_dims.given() && keys.element_type.value_or("uint8") != "uint8")
    refuse_value(keys.element_type, problem, fix);
  if (config.dataset.format != "hdf5") return;
  if (keys.arrays_per_record.value_or(1) > 1) refuse_value(keys.arrays_per_record, problem, fix);
  if (keys.max_shape.given()) refuse_value(keys.max_shape, problem, fix);
  if (keys.chunk_dims.given() && (keys.chunk_dims.json().size() != 3 || keys.record_dims.given())) {
    refuse_value(keys.chunk_dims, "but Stoker's records are squares of bytes",
                 "Give [samples, height, width] and dataset.record_length_bytes. " + fix);
  }
}

/// A run goes where the AWS settings say, so a file that names another place would mislead.
void check_endpoint(const Setting<std::string>& endpoint) {
  if (!endpoint.given() || is_store_endpoint(*endpoint)) return;
  throw Refusal(
      fmt::format("{} is not the endpoint of the AWS settings, which is the one that Stoker uses.",
                  endpoint.name()),
      fmt::format("Set AWS_ENDPOINT_URL_S3 to it, or give the other with --params {}=URL.", endpoint.name()));
}

}  // namespace

bool changes_no_io(const std::string& key, const Value& value) {
  if (key == "defaults") {
    // Hydra's own settings are maps here. A bare name includes another file.
    for (const Value& item : value.items()) {
      if (item.kind() == Value::Kind::scalar && item.text() != "_self_")
        item.refuse("includes another file, which Stoker does not follow.",
                    "Give the resolved config.yaml that DLIO saves.");
    }
    return true;
  }
  for (const std::string& option : split(kClientOptions, " ")) {
    if (key == "storage." + option || key == "storage.storage_options." + option) return true;
  }
  static const std::vector<std::string> without_effect = split(kKeysWithoutEffect, " ");
  for (const std::string& name : without_effect) {
    if (key == name || key.starts_with(name + ".")) return true;
  }
  const auto* fixed = std::ranges::find_if(kFixedKeys, [&](const FixedKey& one) { return key == one.name; });
  if (fixed == std::end(kFixedKeys)) return false;
  const std::string text = value.text();
  const std::optional<bool> truth = parse_boolean(text);
  if (same_name(text, fixed->only_value) || (truth && truth == parse_boolean(fixed->only_value))) return true;
  value.refuse(
      fmt::format("'{}' would change the I/O, and is not supported: {}.", printable(text), fixed->reason),
      "Remove the key.");
}

void check_workflow(const Request& request, const TrainingSettings& keys) {
  const bool has_dataset = keys.format.given() || keys.record_bytes.given();
  const bool generates = request.action == Action::datagen || keys.generates.value_or(false);
  if (*keys.saves && (!has_dataset || (!keys.trains.value_or(true) && !generates))) {
    throw Refusal("this configuration saves checkpoints and reads no dataset, so it is not training.",
                  "Give the file to `stoker whatif checkpointing run --config-file`.");
  }
  if (request.action == Action::run && !keys.trains.value_or(true))
    refuse_value(keys.trains, "so this configuration only generates",
                 "Use `datagen`, or add --params workflow.train=true.");
  if (keys.storage_type.json() == "s3" && keys.uri_scheme.json() == "file")
    refuse_value(keys.uri_scheme, "but Stoker has no S3 client for local files",
                 "Set storage.storage_type=local_fs.");
  if (request.action != Action::run && request.action != Action::datagen) return;
  if (request.store_kind().has_objects) check_endpoint(keys.endpoint);
  if (request.store_kind().has_file_system && keys.storage_type.json() == "s3" && !keys.data_dir.given())
    refuse_value(keys.storage_type, "but the command is for files",
                 "Add the word `object` after the action.");
}

void check_supported(const Request& request, const Config& config) {
  const TrainingSettings& keys = config.keys;
  const formats::Access access = formats::find_format(config.dataset.format).access;
  if (!config.found && request.action != Action::configview && request.action != Action::datasize)
    check_can_generate(config);
  if (keys.data_loader.json() == "tensorflow" && access != formats::Access::stream &&
      request.action != Action::datagen) {
    refuse_value(keys.data_loader, "whose I/O Stoker follows for tfrecord alone",
                 "Add --params reader.data_loader=pytorch.");
  }
  if (access == formats::Access::mapped_tokens && request.action != Action::datagen &&
      (*keys.odirect || keys.direct.value_or(false) || keys.storage_type.json() == "direct_fs")) {
    refuse_value(keys.format, "but mapped files always go through the page cache",
                 "Leave out direct I/O, or use indexed_binary.");
  }
  if (keys.library.json() == "s3dlio" &&
      (access == formats::Access::stream || access == formats::Access::row_groups)) {
    refuse_value(keys.library, "which has another way to read " + config.dataset.format,
                 "Remove the key, to get DLIO's default reader.");
  }
  for (const DrawnTime* time : keys.times()) time->law();
}

}  // namespace stoker::training
