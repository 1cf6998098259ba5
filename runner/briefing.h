#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/json.h"

namespace stoker {

/// What a launcher tells its ranks beyond their command line.
struct Briefing {
  std::string build;
  /// The results are on the launcher's host, so only it can tell.
  bool shares_results_file_system = false;
  /// The text of the user's files, which other hosts may not have, by the flag that names each.
  std::map<std::string, std::string> files;
  /// What a rank calls its copy of the model's file, so that the model keeps its name.
  std::string model_file;
  std::vector<std::string> client_profiles;  ///< the text of each
  /// The hosts of each mount point that this command's earlier runs were on.
  std::map<std::string, std::vector<std::string>> mount_points;
  bool wants_seconds = false;  ///< of every rank, as they pass
  std::string record;          ///< RunSettings::record
  /// For `clean` and `system collect`: each rank's folders.
  std::vector<std::vector<std::string>> folders;
  std::string cleaned_workload;  ///< CleanOptions::workload
};
STOKER_JSON_CONVERSIONS(Briefing);

/// Nothing unless another Stoker launched this process.
std::optional<Briefing> own_briefing();

/// "1.0.0 (commit 74f37ec)"
std::string own_build();

/// Refuses unless the build of `host` is that of `leader`.
void require_same_build(const std::string& host, const std::string& build, const std::string& expected,
                        const std::string& leader = "the launching host");

}  // namespace stoker
