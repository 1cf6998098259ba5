#pragma once

#include "engine/base/settings.h"
#include "engine/base/units.h"
#include "engine/storage/storage.h"
#include "workloads/checkpoint/claim.h"
#include "workloads/common/parameters.h"

namespace stoker::modelload {

inline constexpr Range kWeightsRange{1, 1024 * kTiB};

struct LoadSettings : SettingTable {
  Text data_dir{this, kDataDirField};
  Switch direct{this, {.key = "o_direct"}, std::nullopt};  ///< --o-direct, as a file keeps it
  ByteSize size{this,
                {.key = "weights.size",
                 .flag = "--model-size",
                 .range = kWeightsRange,
                 .help = "The size of the weights, such as 250GB"}};
  ByteSize shard_size{this, {.key = "weights.shard_size", .range = kWeightsRange}, 5'000'000'000};
  Number scale{this,
               {.key = "weights.scale",
                .flag = "--scale",
                .argument = "FACTOR",
                .range = {0, 1, true},
                .help = "Shrink every shard, such as by 0.01"}};
  Switch own_weights{this,
                     {.key = "weights.own",
                      .flag = "--own-weights",
                      .help = "Load the safetensors files in --data-dir, and write nothing there"}};
  Text strategy{this,
                {.key = "load.strategy",
                 .flag = "--strategy",
                 .choices = "eager|mmap|prefetch",
                 .help = "Load as a server does (default: readers split the bytes evenly; mmap with "
                         "--tensor-parallel or --own-weights)"}};
  Count tensor_parallel{this,
                        {.key = "load.tensor_parallel",
                         .flag = "--tensor-parallel",
                         .range = {1, 128},
                         .help = "Ranks on each host that share the model (default: 1)"}};
  ByteSize request_size{this, {.key = "load.request_size", .range = {kDirectAlignment, kGiB}}, 16 * kMiB};
  Count readers{this,
                {.key = "load.num_processes",
                 .flag = "--num-processes",
                 .alias = "-np",
                 .range = {1, kMostProcesses},
                 .role = Role::tunable,
                 .saved_as = "num_processes",
                 .help = "Readers over all hosts (default: one a host)"}};
  Count repeats{this,
                {.key = "load.repeats",
                 .flag = "--repeats",
                 .range = {1, checkpoint::kMostCheckpoints},
                 .role = Role::tunable,
                 .saved_as = "repeats",
                 .help = "Cold loads"},
                3};
};

}  // namespace stoker::modelload
