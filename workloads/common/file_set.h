#pragma once

#include <string>
#include <vector>

#include "workloads/common/ownership.h"

namespace stoker {

struct FileSpec {
  std::string name;
  uint64_t bytes = 0;
};

/// The same files in each of several subfolders, with contents that follow from one seed.
struct FileSet {
  uint64_t seed = 0;
  std::vector<std::string> subfolders;
  std::vector<FileSpec> files;
};

/// New for each run, so that storage cannot deduplicate one against the last. JSON keeps its 52 bits exactly.
uint64_t fresh_seed();

/// No two files of any two sets share a block.
uint64_t file_seed(uint64_t set_seed, const std::string& subfolder, const std::string& name);

/// A file's size under --scale. It stays long enough to be recognised as Stoker's.
uint64_t scaled_size(uint64_t bytes, double scale);

/// A claim's details, to be read with the same checks as anything else that a user may have edited.
Value claim_details(const Claim& claim);

/// Removes the files of the set that are still Stoker's, and the subfolders that this leaves empty.
Task<Removed> remove_file_set(Session& session, const std::string& folder, const FileSet& set);

/// Workload::clean for a workload whose claim covers a FileSet.
template <FileSet (*read_files)(const Claim&)>
Task<Removed> clean_file_set(Session& session, const Claim& claim) {
  const FileSet files = read_files(claim);
  const Removed removed = co_await remove_file_set(session, claim.folder, files);
  co_return removed;
}

}  // namespace stoker
