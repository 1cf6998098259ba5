#pragma once

#include <string>
#include <vector>

// A run's folder held against its provenance.json. The folder is walked and each name is looked up in the
// provenance, never the other way round: no name in that file is ever used as a path.
namespace stoker {

/// Names within the run's folder, sorted.
struct RunFiles {
  std::vector<std::string> intact;  ///< without provenance.json itself
  std::vector<std::string> edited;
  std::vector<std::string> missing;
  std::vector<std::string> foreign;  ///< anything that the provenance does not name, and every link

  bool all_intact() const { return edited.empty() && missing.empty() && foreign.empty(); }
};

/// Throws a Refusal if there is no provenance.json of Stoker's.
RunFiles check_run_files(const std::string& run_folder);

/// Only those that are missing, for which no file is read. None if there is no provenance to name them.
std::vector<std::string> missing_run_files(const std::string& run_folder);

/// Removes the intact files, the provenance, and the folders that this leaves empty; returns what it
/// found. Refuses a link, and a folder that Stoker's provenance does not vouch for, unless it is empty.
RunFiles remove_run(const std::string& run_folder, bool dry_run = false);

/// Moves a run out of its tree, whole, to the same place under `<results>/.set-aside/`, and returns where.
std::string set_run_aside(const std::string& run_folder);

/// Whether any step of a relative path starts with a dot.
bool is_hidden_path(const std::string& path);

/// Every file and link below a folder by its path within it, sorted. Links are not followed.
std::vector<std::string> list_files_below(const std::string& folder);

}  // namespace stoker
