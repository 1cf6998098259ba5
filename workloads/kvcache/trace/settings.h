#pragma once

#include "engine/base/settings.h"

namespace stoker::kvcache {

/// The settings of a replayed trace. A preset gives those that the user does not.
struct TraceRows {
  SettingTable* table;

  Text file{
      table,
      {.key = "trace.file",
       .flag = "--trace",
       .argument = "FILE",
       .help = "Replay recorded requests: a file, an archive or a folder; or the built-in chat or agent"}};
  Text time_unit{table,
                 {.key = "trace.time_unit",
                  .flag = "--time-unit",
                  .choices = "s|ms|us|ns",
                  .help = "Of the trace's timestamps (default: its format's)"}};
  Count id_tokens{table,
                  {.key = "trace.id_tokens",
                   .flag = "--trace-block-tokens",
                   .range = {1, 1 << 20},
                   .help = "The tokens that each of the trace's ids stands for (default: its format's)"}};
  TimeSpan max_pause{table,
                     {.key = "trace.max_pause_s",
                      .flag = "--max-pause",
                      .range = {0, 1e9, true},
                      .help = "Shorten longer pauses within an agent's conversation to this"},
                     300};
  Switch keep_bursts{
      table,
      {.key = "trace.keep_bursts",
       .flag = "--keep-bursts",
       .help = "Send requests with one timestamp together, instead of spreading them to the next"}};
  Number speed{table,
               {.key = "trace.speed",
                .flag = "--speed",
                .argument = "FACTOR",
                .range = {1e-4, 1e9},
                .help = "Run the trace's clock this many times as fast"},
               1};
  Count copies{
      table,
      {.key = "trace.copies",
       .flag = "--copies",
       .range = {1, 4096},
       .help = "Servers that each replay the trace, with blocks of their own (default: one a host)"}};
  Count max_copies{table,
                   {.flag = "--max-copies",
                    .range = {1, 4096},
                    .search_only = true,
                    .help = "search: the most copies of the trace to try"},
                   256};
  TimeSpan warm{table,
                {.key = "trace.warm_s",
                 .flag = "--warm",
                 .range = {0, 1e9},
                 .help = "Fill the cache from this much of the trace, untimed (default: 0; in a search, a "
                         "third of it, up to 10 min)"}};

  Text preset{table,
              {.flag = "--preset",
               .argument = "SERVER",
               .help = "Keep blocks as a server does: lmcache, vllm, vllm-slots, sglang, kvbm or mooncake"}};
  Count block_tokens{table,
                     {.key = "trace.block_tokens",
                      .flag = "--block-tokens",
                      .range = {1, 1 << 20},
                      .help = "Tokens in a stored block (default: as in the trace)"}};
  Switch partial_blocks{table,
                        {.key = "trace.partial_blocks",
                         .flag = "--partial-blocks",
                         .help = "Also store a prompt's last block if it is not full"}};
  Count capacity{table,
                 {.key = "trace.capacity_blocks",
                  .flag = "--capacity-blocks",
                  .range = {1, 4e9},
                  .help = "Evict beyond this many blocks on storage, over all copies"}};
  Text layout{table,
              {.key = "trace.layout",
               .flag = "--layout",
               .choices = "files|slots|buckets",
               .help = "A file for each block, slots in one file, or files of many blocks"},
              "files"};
  Text admit{table,
             {.key = "trace.admit",
              .flag = "--admit",
              .choices = "always|second-use|on-eviction",
              .help = "When a block goes to storage"},
             "always"};
  Switch hashed_folders{table, {.key = "trace.hashed_folders"}};
  Switch direct{table, {.key = "trace.direct"}, true};
  Count readers{table, {.key = "trace.readers", .range = {1, 1024}}, 16};
  Count writers{table, {.key = "trace.writers", .range = {1, 1024}}, 16};
  Number evict_share{table, {.key = "trace.evict_share", .range = {0, 0.5}}, 0};
  Count least_match{table, {.key = "trace.least_match_tokens", .range = {0, 1 << 30}}, 0};
  ByteSize bucket_bytes{table, {.key = "trace.bucket_bytes", .range = {1, 0x1p36}}, 256 << 20};
  Count bucket_blocks{table, {.key = "trace.bucket_blocks", .range = {1, 1 << 20}}, 500};

  void read_preset();
  /// For a run without a trace.
  void refuse_any() const;
};

}  // namespace stoker::kvcache
