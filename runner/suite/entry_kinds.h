#pragma once

#include <string>
#include <vector>

#include "runner/file_flags.h"
#include "runner/suite/suite.h"

// The kinds of entry that a suite file's `workloads` list can hold.
namespace stoker::suite {

/// What the top of the file says to every entry.
struct Defaults {
  std::string division;
  std::string base_folder;  ///< where relative paths start
  Value keys;               ///< the top-level map, with the command line laid over it
  Options options;          ///< the flags that every run gets
  /// `storage_dir`, as a flag takes folders, with a subfolder for this suite; empty if not given.
  std::vector<std::string> storage_folders;
};

struct EntryKind {
  std::string key;  ///< an entry is of the kind whose key it has
  Entry (*read)(const Value& entry, const Defaults& defaults) = nullptr;
};

/// `workload:` sizing, generation and the rules' protocol of runs.
Entry read_workload_entry(const Value& entry, const Defaults& defaults);

/// `mix:` a mix file's generation and runs.
Entry read_mix_entry(const Value& entry, const Defaults& defaults);

/// A step that is one request.
Step request_step(std::string title, const Request& request);

}  // namespace stoker::suite
