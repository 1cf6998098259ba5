#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/settings.h"
#include "workloads/checkpoint/transfer.h"
#include "workloads/common/parameters.h"

namespace stoker::checkpoint {

/// DLIO's `model` section. The limits are far above any real model, and keep every product within 64 bits.
struct ModelSettings : SettingTable {
  static constexpr std::string_view kTypes = "fp64|fp32|fp16|bf16|fp8|int8|uint8";

  ByteSize plain_bytes{this,
                       {.key = "model.model_size_bytes",
                        .range = {1, kLargestCheckpoint},
                        .other_keys = "model.model_size|checkpoint.model_size"}};
  Count layers{this, {.key = "model.num_layers", .range = {1, 4096}}};
  Count parameters{this, {.key = "model.num_parameters", .range = {1, 1e14}}};
  Text weight_type{this, {.key = "model.model_datatype", .choices = kTypes}, "fp16"};
  Text optimizer_type{this, {.key = "model.optimizer_datatype", .choices = kTypes}, "fp32"};
  Count vocabulary{this, {.key = "model.transformer.vocab_size", .range = {1, 1 << 24}}};
  Count hidden{this, {.key = "model.transformer.hidden_size", .range = {1, 1 << 18}}};
  Count ffn{this, {.key = "model.transformer.ffn_hidden_size", .range = {1, 1 << 22}}};
  Count heads{this, {.key = "model.transformer.num_attention_heads", .range = kPositive}};
  Count kv_heads{this, {.key = "model.transformer.num_kv_heads", .range = kPositive}};
  Count tensor{this, {.key = "model.parallelism.tensor", .range = {1, 256}}, 1};
  Count pipeline{this, {.key = "model.parallelism.pipeline", .range = kPositive}, 1};
  Count zero_stage{this, {.key = "model.parallelism.zero_stage", .range = {0, 3}}, 0};
  Count replicas{this, {.key = "model.parallelism.data", .range = {1, kMostProcesses}}};

  /// Refuses rows that do not fit together.
  Model model() const;
  /// Whether `model.type` is `transformer`, for which DLIO reads no `model_size_bytes`.
  bool is_declared_transformer = false;
  Value layer_parameters;
  Value optimization_groups;

 protected:
  std::optional<std::string> translate(const std::string& key, const Value& value) override;

 private:
  Model listed_model() const;
};

struct CheckpointSettings : ModelSettings {
  Text folder{this,
              {.key = "checkpoint.checkpoint_folder",
               .flag = "--checkpoint-folder",
               .alias = "-cf",
               .argument = "DIR",
               .environment = "MLPSTORAGE_CHECKPOINT_FOLDER",
               .help = "Where checkpoints go; a list, or a pattern with {host}"}};
  Count processes{this,
                  {.key = "checkpoint.num_processes",
                   .flag = "--num-processes",
                   .alias = "-np",
                   .range = {1, kMostProcesses},
                   .role = Role::tunable,
                   .saved_as = "num_processes",
                   .help = "Checkpoint ranks over all hosts (default: the model's)"}};
  Count writes{this,
               {.key = "checkpoint.num_checkpoints_write",
                .flag = "--num-checkpoints-write",
                .alias = "-ncw",
                .range = {0, kMostCheckpoints},
                .role = Role::tunable,
                .saved_as = "num_checkpoints_write",
                .help = "Saves; 0 restores an earlier run's"},
               10};
  Count reads{this,
              {.key = "checkpoint.num_checkpoints_read",
               .flag = "--num-checkpoints-read",
               .alias = "-ncr",
               .range = {0, kMostCheckpoints},
               .role = Role::tunable,
               .saved_as = "num_checkpoints_read",
               .help = "Restores, which are fewer if the saves are"},
              10};
  TimeSpan pause{
      this,
      {.key = "checkpoint.time_between_checkpoints", .range = {0, kYearSeconds}, .role = Role::setting},
      5};
  Switch fsync{this, {.key = "checkpoint.fsync", .role = Role::setting}, true};
  Text mode{this, {.key = "checkpoint.mode", .choices = "default|subset", .role = Role::setting}, "default"};
  Text layout{this,
              {.key = "checkpoint.layout",
               .flag = "--layout",
               .choices = kLayoutNames,
               .role = Role::setting,
               .help = "DLIO's files (the default), or torch.distributed.checkpoint's"}};
  Switch subset{this,
                {.flag = "--checkpoint-subset", .help = "Play only the job's first processes (default: 8)"}};
  Switch rank_shift{this,
                    {.key = "checkpoint.recovery_rank_shift",
                     .flag = "--rank-shift",
                     .role = Role::setting,
                     .help = "Each rank restores the files of another"}};
  Number scale{this,
               {.key = "checkpoint.scale",
                .flag = "--scale",
                .argument = "FACTOR",
                .range = {0, 1, true},
                .role = Role::setting,
                .help = "Shrink every file, such as by 0.001"},
               1};
  Count keep_last{this,
                  {.key = "checkpoint.keep_last",
                   .flag = "--keep-last",
                   .argument = "K",
                   .range = {0, kMostCheckpoints},
                   .role = Role::setting,
                   .help = "Keep only the newest K checkpoints; 0 keeps all"},
                  0};
  Switch asynchronous{this,
                      {.key = "checkpoint.async",
                       .flag = "--async",
                       .role = Role::setting,
                       .help = "Stall only for a copy to memory, and write while compute goes on"}};
  /// The default is about what PCIe 4.0 x16 carries to pinned memory.
  ByteSize copy_rate{
      this,
      {.key = "checkpoint.copy_bytes_per_s", .range = {kMiB, 1024 * kTiB}, .role = Role::setting},
      25'000'000'000};
  TimeSpan interval{this,
                    {.key = "checkpoint.interval",
                     .flag = "--checkpoint-interval",
                     .range = {0, kYearSeconds},
                     .role = Role::tunable,
                     .saved_as = "interval",
                     .help = "Training between saves, for the share of time lost"},
                    1800};
  ByteSize write_request{
      this, {.key = "checkpoint.write_request_size", .role = Role::setting}, IoPattern().write_request_bytes};
  ByteSize read_request{
      this, {.key = "checkpoint.read_request_size", .role = Role::setting}, IoPattern().read_request_bytes};
  Count read_streams{this,
                     {.key = "checkpoint.read_streams",
                      .range = {1, 256},
                      .role = Role::tunable,
                      .saved_as = "read_streams"},
                     IoPattern().read_streams};
  Text accelerator{this,
                   {.flag = "--accelerator-type",
                    .alias = "-at",
                    .argument = "NAME",
                    .help = "Whose memory must hold the state"},
                   "b200"};
  Text between_phases{this,
                      {.flag = "--between-phases",
                       .argument = "COMMAND",
                       .help = "Run a shell command before the restores, and time it"}};
  TimeSpan hook_timeout{
      this, {.flag = "--hook-timeout", .help = "Kill that command after this long (default: never)"}};
  Switch direct{this, {.key = "o_direct"}, std::nullopt};  ///< --o-direct, as a file keeps it

  // What DLIO's other keys said.
  std::vector<std::string> keys_without_io;
  bool wants_direct_io = false;
  Value wants_objects;  ///< the key that asks for an object store
  Value endpoint;

 protected:
  std::optional<std::string> translate(const std::string& key, const Value& value) override;

 private:
  bool has_scheme_ = false;
};

}  // namespace stoker::checkpoint
