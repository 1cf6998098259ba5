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

struct CleanOptions {
  bool dry_run = false;  ///< only find the claims
  bool finish_if_interrupted = false;
  std::string workload;  ///< if given, other workloads' data stays
};

/// Removes what Stoker made at or below the folder (a path or s3://bucket/prefix), and nothing else.
std::vector<CleanedFolder> clean_folder(const std::string& folder, const CleanOptions& options = {});

}  // namespace stoker
