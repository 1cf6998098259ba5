#pragma once

#include "engine/base/settings.h"
#include "engine/base/units.h"
#include "workloads/common/parameters.h"
#include "workloads/common/search.h"

namespace stoker::io {

inline constexpr uint64_t kMostDepth = 65'536;

struct IoSettings : SettingTable {
  IoSettings() = default;
  explicit IoSettings(const Request& request) { fill_settings(*this, request); }

  Text data_dir{this, kDataDirField};
  ByteSize size{this,
                {.key = "io.size",
                 .flag = "--size",
                 .range = {512, 1024 * kTiB},
                 .help = "How much data the requests spread over (default: all that is there)"}};
  ByteSize file_size{this,
                     {.key = "io.file_size",
                      .flag = "--file-size",
                      .range = {4096, 1024 * kTiB},
                      .role = Role::setting,
                      .help = "Keep the data in files of this size (default: a few large files, or objects "
                              "of one block)"}};
  ByteSize block_size{this,
                      {.key = "io.block_size",
                       .flag = "--block-size",
                       .range = {1, kGiB},
                       .role = Role::setting,
                       .help = "Of each read and write"},
                      4096};
  Text pattern{this,
               {.key = "io.pattern",
                .flag = "--pattern",
                .choices = "random|sequential",
                .role = Role::setting,
                .help = "Where each request goes"},
               "random"};
  Number read_percent{this,
                      {.key = "io.read_percent",
                       .flag = "--read-percent",
                       .argument = "PERCENT",
                       .range = {0, 100},
                       .role = Role::setting,
                       .help = "The share of requests that read; the others write"},
                      100};
  Count depth{this,
              {.key = "io.depth",
               .flag = "--depth",
               .range = {1, kMostDepth},
               .role = Role::setting,
               .help = "Requests in flight on each host (default: 32, unless there is a --rate)"}};
  Number rate{
      this,
      {.key = "io.rate",
       .flag = "--rate",
       .argument = "IOPS",
       .range = {0.001, 1e9},
       .role = Role::setting,
       .help = "Requests a second over all hosts, arriving at random whether or not storage keeps up"}};
  Count max_depth{this,
                  {.key = "io.max_depth",
                   .flag = "--max-depth",
                   .range = {1, kMostDepth},
                   .role = Role::tunable,
                   .help = "With --rate, and in a search: the most requests in flight on each host (default: "
                           "1,024, or fewer of large blocks)"}};
  Switch sync{this,
              {.key = "io.sync",
               .flag = "--sync",
               .role = Role::setting,
               .help = "Flush after each write, and time the write until it is durable"}};
  Count chain{this,
              {.key = "io.chain",
               .flag = "--chain",
               .range = {1, 10'000},
               .role = Role::setting,
               .help = "Make each read request of N reads, one after another"},
              1};
  Switch open_each{this,
                   {.key = "io.open_each",
                    .flag = "--open-each",
                    .role = Role::setting,
                    .help = "Open and close the file for every request"}};
  Switch buffered{this,
                  {.key = "io.buffered",
                   .flag = "--buffered",
                   .role = Role::setting,
                   .help = "Go through this host's page cache, in place of direct I/O"}};
  Text trait{this,
             {.key = "io.trait",
              .flag = "--trait",
              .choices = "bandwidth|iops|latency|opens|flushes",
              .role = Role::setting,
              .help = "Make the run a part of a fingerprint, in which `stoker explain` reads it as this"}};
  TimeSpan duration{this,
                    {.key = "io.duration",
                     .flag = "--duration",
                     .range = {0, kYearSeconds, true},
                     .role = Role::tunable,
                     .help = "How long to run"},
                    30};
  Count threads{this,
                {.key = "io.threads",
                 .flag = "--threads",
                 .range = {1, 4096},
                 .role = Role::tunable,
                 .help = "The most cores that send requests on each host (default: as the load needs)"}};
  TimeSpan probe_time{this, search::kProbeTimeField, 5};
  TimeSpan max_p99{this, search::kMaxP99Field};
};

}  // namespace stoker::io
