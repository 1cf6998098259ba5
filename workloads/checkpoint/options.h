#pragma once

#include <optional>
#include <string>

#include "workloads/checkpoint/transfer.h"

namespace stoker::checkpoint {

inline constexpr const char* kModelsFolder = "workloads/checkpointing";

/// A checkpointing request, checked and with every default filled in.
struct RunOptions {
  std::string name;
  std::vector<std::string> changed;  ///< see Plan::changed
  Layout layout;
  IoPattern pattern;
  std::string folder;  ///< from the configuration; the flag overrides it

  uint64_t writes = 10;
  uint64_t reads = 10;
  uint64_t keep_last = 0;  ///< 0 keeps all
  double pause_s = 5;      ///< of compute before each save and each restore
  bool subset = false;
  bool rank_shift = false;
  bool asynchronous = false;
  double copy_bytes_per_s = 0;  ///< from each accelerator to its host's memory
  double interval_s = 0;        ///< of training between saves, for the share of time lost
  std::string between_phases;   ///< a shell command
  std::optional<double> hook_limit_s;

  uint64_t kept() const { return keep_last == 0 ? writes : std::min(writes, keep_last); }
};

RunOptions read_options(const Request& request);

/// RunOptions::copy_bytes_per_s, from the `checkpoint` section of a configuration.
double read_copy_rate(const Value& section);

/// In DLIO's keys. Given back as a model's file, it makes the same run.
Json configuration_of(const RunOptions& options);

}  // namespace stoker::checkpoint
