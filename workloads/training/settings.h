#pragma once

#include <array>
#include <string>
#include <vector>

#include "accelerators/time_law.h"
#include "engine/base/settings.h"
#include "engine/run/client_profile_flag.h"
#include "workloads/common/reference_flags.h"
#include "workloads/common/search.h"

namespace stoker::training {

inline constexpr uint64_t kMostAccelerators = 1'000'000;

/// The values that have a grammar of their own.
namespace parse {
Json byte_length(const Value& value, const Field& field);
Json count_or_minus_one(const Value& value, const Field& field);
Json share(const Value& value, const Field& field);
Json lower_case(const Value& value, const Field& field);
Json path_component(const Value& value, const Field& field);
Json format_name(const Value& value, const Field& field);
Json shuffle_mode(const Value& value, const Field& field);
/// One of the row's choices. DLIO's further ones are refused as not supported, not as misspelt.
Json supported_choice(const Value& value, const Field& field);
Json endpoint(const Value& value, const Field& field);
/// A YAML list, or `a,b` on the command line.
Json counts(const Value& value, const Field& field);
Json names(const Value& value, const Field& field);
Json parquet_columns(const Value& value, const Field& field);
}  // namespace parse

/// A number that results keep without a fraction if it has none, which is part of their hash.
struct WholeIfPossible : Parsed<double> {
  using Parsed::Parsed;
  void set_whole(double value);
};

/// One of DLIO's times, which may be drawn from a distribution. The key itself holds the mean, and the rest
/// stands beside it: `train.computation_time.type` is kept as `train.computation_time_type`.
struct DrawnTime {
  DrawnTime(SettingTable* table, std::string_view key, Role role);

  /// Refuses a distribution that lacks one of its figures. Without any, the time is 0.
  TimeLaw law() const;

  WholeIfPossible mean;
  Text type;
  TimeSpan stdev, min, max, shape, scale, lam;
};

/// Training's flags, and DLIO's keys. Keys without a role are kept in the configuration alone.
struct TrainingSettings : SettingTable {
  using enum Role;
  static constexpr Range kFiles{0, 1e12};
  static constexpr Range kFolders{0, 1e6};
  static constexpr Range kSome{1, 1e9};
  static constexpr Range kAny{0, 1e9};
  static constexpr Range kAccelerators{1, kMostAccelerators};

  /// Takes what `later` was given. A later time replaces the whole of an earlier distribution.
  void lay_over(const TrainingSettings& later);
  /// Turns keys that say the same in other terms into those that Stoker acts on.
  void settle();
  std::array<DrawnTime*, 3> times() { return {&compute_time, &preprocess_time, &eval_time}; }
  std::array<const DrawnTime*, 3> times() const { return {&compute_time, &preprocess_time, &eval_time}; }

  // The other keys of the flags are those of mlpstorage's own --config-file.
  Text data_dir{this,
                {.flag = "--data-dir",
                 .alias = "-dd",
                 .argument = "DIR",
                 .environment = "MLPSTORAGE_DATA_DIR",
                 .other_keys = "data_dir",
                 .help = "Where the datasets are, on the storage under test"}};
  Text accelerator{this,
                   {.flag = "--accelerator-type",
                    .alias = "-at",
                    .argument = "NAME",
                    .other_keys = "accelerator_type",
                    .help = "b200 (the default), mi355, h100, a100, or your own YAML file"}};
  Count accelerators{this,
                     {.flag = "--num-accelerators",
                      .alias = "-na",
                      .range = kAccelerators,
                      .other_keys = "num_accelerators",
                      .help = "How many to emulate, over all hosts (default: one a host)"}};
  Count max_accelerators{this,
                         {.flag = "--max-accelerators",
                          .alias = "-ma",
                          .range = kAccelerators,
                          .other_keys = "max_accelerators",
                          .help = "The most that the dataset is sized for, or a search tries"}};
  TimeSpan probe_time{this, search::kProbeTimeField, 10};
  Text client_profile{this, kClientProfileField};
  Count writers{this,
                {.flag = "--num-processes",
                 .alias = "-np",
                 .range = {1, 65'536},
                 .other_keys = "num_processes",
                 .help = "datagen: write at least this many files at once"}};
  Count drop_caches_timeout{
      this, {.flag = "--drop-caches-timeout-seconds", .range = kPositive, .help = kChangesNoIo}};

  Parsed<std::string> model_name{this, {.key = "model.name", .role = setting}, parse::path_component};
  Parsed<std::string> model_type{this, {.key = "model.type", .help = kChangesNoIo}, parse::lower_case};
  Text model_size{this, {.key = "model.model_size"}};
  Parsed<std::string> framework{
      this, {.key = "framework", .help = kChangesNoIo}, parse::lower_case, "pytorch"};
  Switch generates{this, {.key = "workflow.generate_data"}, std::nullopt};
  Switch trains{this, {.key = "workflow.train"}, std::nullopt};

  Text data_folder{this, {.key = "dataset.data_folder"}};
  Parsed<std::string> format{this, {.key = "dataset.format", .role = setting}, parse::format_name};
  Count files{this, {.key = "dataset.num_files_train", .range = {1, kFiles.most}, .role = tunable}};
  Count subfolders{this, {.key = "dataset.num_subfolders_train", .range = kFolders, .role = tunable}, 0};
  Count samples_per_file{
      this, {.key = "dataset.num_samples_per_file", .range = {1, 1e10}, .role = setting}, 1};
  WholeIfPossible record_bytes{this,
                               {.key = "dataset.record_length_bytes",
                                .range = {1},
                                .role = setting,
                                .other_keys = "dataset.record_length"},
                               parse::byte_length};
  WholeIfPossible record_stdev{this,
                               {.key = "dataset.record_length_bytes_stdev",
                                .role = setting,
                                .other_keys = "dataset.record_length_stdev"},
                               parse::byte_length,
                               0};
  Parsed<double> record_resize{this,
                               {.key = "dataset.record_length_bytes_resize",
                                .other_keys = "dataset.record_length_resize",
                                .help = kChangesNoIo},
                               parse::byte_length};
  Parsed<std::string> file_prefix{
      this, {.key = "dataset.file_prefix", .role = tunable}, parse::path_component, "img"};
  Switch skip_listing{this, {.key = "dataset.skip_listing", .help = kChangesNoIo}, std::nullopt};
  Count listing_interval{
      this, {.key = "dataset.listing_validation_interval", .range = kFiles, .help = kChangesNoIo}};

  Parsed<std::string> data_loader{this,
                                  {.key = "reader.data_loader", .choices = "pytorch|tensorflow"},
                                  parse::supported_choice,
                                  "pytorch"};
  Count batch_size{
      this,
      {.key = "reader.batch_size", .range = kSome, .role = setting, .other_keys = "dataset.batch_size"}};
  Count read_threads{this, {.key = "reader.read_threads", .range = {0, 4096}, .role = tunable}, 1};
  Count computation_threads{this, {.key = "reader.computation_threads", .range = kAny, .help = kChangesNoIo}};
  Count prefetch_size{this, {.key = "reader.prefetch_size", .range = kAny, .role = tunable}, 2};
  Parsed<uint64_t> transfer_bytes{this, {.key = "reader.transfer_size", .role = tunable}, parse::byte_length};
  Parsed<uint64_t> request_bytes{
      this, {.key = "reader.request_size", .range = {1}, .role = setting}, parse::byte_length};
  /// --o-direct, as a file keeps it. Unlike reader.odirect, it also chooses the loader.
  Switch direct{this, {.key = "o_direct"}, std::nullopt};
  Switch odirect{this, {.key = "reader.odirect", .role = tunable}};
  Parsed<std::string> file_shuffle{
      this, {.key = "reader.file_shuffle", .role = setting}, parse::shuffle_mode, "seed"};
  Parsed<std::string> sample_shuffle{
      this, {.key = "reader.sample_shuffle", .role = setting}, parse::shuffle_mode, "seed"};
  Parsed<std::string> multiprocessing{
      this, {.key = "reader.multiprocessing_context", .help = kChangesNoIo}, parse::lower_case};

  Text storage_root{this, {.key = "storage.storage_root"}};
  Parsed<std::string> storage_type{
      this,
      {.key = "storage.storage_type", .choices = "local_fs|parallel_fs|direct_fs|s3"},
      parse::supported_choice};
  Count prefetch_window{this,
                        {.key = "storage.storage_options.prefetch_window", .range = kSome, .role = tunable}};

  Count epochs{this, {.key = "train.epochs", .range = {1, 100'000}, .role = setting}, 1};
  Parsed<int64_t> most_steps{
      this, {.key = "train.total_training_steps", .role = setting}, parse::count_or_minus_one};
  Count seed{this, {.key = "train.seed", .role = setting}, 123};
  Switch seed_changes{this, {.key = "train.seed_change_epoch", .role = setting}, true};

  // TrainingSaves reads these, and puts what defines the checkpoints among the settings.
  Switch saves{this, {.key = "workflow.checkpoint"}};
  ByteSize save_bytes{this, {.key = "model.model_size_bytes", .other_keys = "checkpoint.model_size"}};
  Text save_folder{this, {.key = "checkpoint.checkpoint_folder"}};
  Text save_model{this, {.key = "checkpoint.model"}};
  Number save_scale{this, {.key = "checkpoint.scale", .range = {0, 1, true}}};
  Parsed<int64_t> steps_between_saves{
      this, {.key = "checkpoint.steps_between_checkpoints"}, parse::count_or_minus_one};
  Count first_saved_epoch{this, {.key = "checkpoint.checkpoint_after_epoch", .range = kSome}};
  Count epochs_between_saves{this, {.key = "checkpoint.epochs_between_checkpoints", .range = kSome}};
  Text save_layout{this, {.key = "checkpoint.layout", .choices = "dlio|torch_dcp"}};
  Switch save_fsync{this, {.key = "checkpoint.fsync"}, std::nullopt};
  Switch save_async{this, {.key = "checkpoint.async"}, std::nullopt};
  ByteSize copy_rate{this, {.key = "checkpoint.copy_bytes_per_s", .range = {0x1p20, 0x1p50}}};

  Parsed<double> au_floor{this, {.key = "metric.au", .role = setting}, parse::share, 0.9};

  Parsed<Json> columns{this, {.key = "dataset.parquet.columns", .role = setting}, parse::parquet_columns};
  Count row_group_rows{this, {.key = "dataset.parquet.row_group_size", .range = kSome, .role = setting}};
  Parsed<std::vector<uint64_t>> chunk_dims{
      this, {.key = "dataset.hdf5.chunk_dims", .role = setting}, parse::counts};
  Parsed<std::vector<std::string>> arrays{
      this, {.key = "dataset.hdf5.arrays", .role = setting}, parse::names};
  Switch whole_files{this, {.key = "dataset.hdf5.whole_files", .role = setting}, std::nullopt};
  Count shuffle_size{this, {.key = "reader.shuffle_size", .range = kAny, .role = setting}};
  Parsed<std::vector<std::string>> wanted_columns{
      this, {.key = "storage.storage_options.columns", .role = setting}, parse::names};
  Count prefetch_workers{
      this, {.key = "storage.storage_options.prefetch_workers", .range = {1, 4096}, .role = tunable}};

  // Without the first of these, the others change nothing that is timed.
  Switch evaluates{this, {.key = "workflow.evaluation", .role = setting}, std::nullopt};
  Count eval_files{this, {.key = "dataset.num_files_eval", .range = kFiles}};
  Count eval_subfolders{this, {.key = "dataset.num_subfolders_eval", .range = kFolders}};
  Count eval_batch_size{
      this, {.key = "reader.batch_size_eval", .range = kSome, .other_keys = "dataset.batch_size_eval"}};
  Count first_evaluated_epoch{this, {.key = "evaluation.eval_after_epoch", .range = kSome}};
  Count epochs_between_evaluations{this, {.key = "evaluation.epochs_between_evals", .range = kAny}};

  // These are translated into others, or checked against them.
  Parsed<std::vector<uint64_t>> record_dims{this, {.key = "dataset.record_dims"}, parse::counts};
  Text element_type{this,
                    {.key = "dataset.record_element_type",
                     .choices = "uint8|int8|uint16|int16|uint32|int32|uint64|int64|float16|float32|float64"}};
  Parsed<std::string> compression{this, {.key = "dataset.compression"}, parse::lower_case};
  Switch chunked{this, {.key = "dataset.enable_chunking"}, std::nullopt};
  Parsed<double> chunk_bytes{this, {.key = "dataset.chunk_size"}, parse::byte_length};
  Count arrays_per_record{this, {.key = "dataset.hdf5.num_dset_per_record", .range = kSome}};
  Parsed<Json> max_shape{this, {.key = "dataset.hdf5.max_shape"}, parse::names};
  Parsed<std::string> library{this,
                              {.key = "storage.storage_library",
                               .choices = "s3dlio|s3torchconnector|minio|direct",
                               .other_keys = "storage.storage_options.storage_library"},
                              parse::supported_choice};
  Parsed<std::string> endpoint{
      this,
      {.key = "storage.storage_options.endpoint_url", .other_keys = "storage.endpoint_url"},
      parse::endpoint};
  Parsed<std::string> uri_scheme{this,
                                 {.key = "storage.storage_options.uri_scheme", .choices = "s3|file|direct"},
                                 parse::supported_choice};
  Parsed<Json> optimization_groups{
      this,
      {.key = "model.optimization_groups", .other_keys = "checkpoint.optimization_groups"},
      parse::names};
  Parsed<Json> layer_parameters{
      this, {.key = "model.layer_parameters", .other_keys = "checkpoint.layer_parameters"}, parse::names};

  // A transformer to save, which the checkpoint workload reads and checks.
  Text layers{this, {.key = "model.num_layers", .other_keys = "checkpoint.num_layers"}};
  Text weight_type{this, {.key = "model.model_datatype"}};
  Text optimizer_type{this, {.key = "model.optimizer_datatype"}};
  Text tensor_parallelism{this,
                          {.key = "model.parallelism.tensor", .other_keys = "checkpoint.tensor_parallelism"}};
  Text pipeline_parallelism{
      this, {.key = "model.parallelism.pipeline", .other_keys = "checkpoint.pipeline_parallelism"}};
  Text data_parallelism{this, {.key = "model.parallelism.data"}};
  Text zero_stage{this, {.key = "model.parallelism.zero_stage"}};
  Text vocabulary{this, {.key = "model.transformer.vocab_size"}};
  Text hidden_size{this, {.key = "model.transformer.hidden_size"}};
  Text ffn_size{this, {.key = "model.transformer.ffn_hidden_size"}};
  Text heads{this, {.key = "model.transformer.num_attention_heads"}};
  Text kv_heads{this, {.key = "model.transformer.num_kv_heads"}};

  DrawnTime compute_time{this, "train.computation_time", setting};
  DrawnTime preprocess_time{this, "reader.preprocess_time", setting};
  DrawnTime eval_time{this, "evaluation.eval_time", site};

  std::vector<std::string> dropped;  ///< keys that were given, have no row and change no I/O

 protected:
  std::optional<std::string> translate(const std::string& typed_key, const Value& value) override;
};

/// Throws "KEY is VALUE, <problem>."
[[noreturn]] void refuse_value(const AnySetting& row, std::string_view problem, const std::string& fix);

}  // namespace stoker::training
