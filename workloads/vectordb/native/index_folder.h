#pragma once

#include <string>
#include <vector>

#include "workloads/common/ownership.h"
#include "workloads/vectordb/native/index.h"

// Which files in an index's folder are Stoker's: those with its names that start with the claim's stamp.
namespace stoker::vectordb {

struct FolderContents {
  std::vector<Entry> own;
  std::vector<std::string> foreign;  ///< under Stoker's names, but not its own
};

/// With an empty stamp, as for a folder without a claim, nothing is Stoker's.
Task<FolderContents> inspect_folder(Storage& storage, const std::string& folder, const std::string& stamp);

enum class Removal { everything, intermediate_files };
Task<Removed> remove_index_files(Storage& storage, const std::string& folder, const std::string& stamp,
                                 Removal what);

/// Refuses unless every file of the index is there and whole.
Task<void> require_whole_index(Storage& storage, const Index& index);

/// Withdraws this rank's promises for those that another rank is about to remove.
Task<void> retire_intermediate_files(Storage& storage);

}  // namespace stoker::vectordb
