#pragma once

#include <string>
#include <vector>

#include "workloads/common/ownership.h"

namespace stoker {

struct CleanedFolder {
  std::string folder;
  std::string workload;
  Removed removed;
  std::optional<std::string> problem;  ///< why it was left as it is
};

/// Removes what Stoker made at or below the folder (a path or s3://bucket/prefix), and nothing else.
/// With `dry_run` it only finds the claims.
std::vector<CleanedFolder> clean_folder(const std::string& folder, bool dry_run = false);

}  // namespace stoker
