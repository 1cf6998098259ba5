#pragma once

#include <functional>
#include <string>

#include "engine/record/evidence.h"

namespace stoker {

/// Where the records of a run, a search or a mix lie. Ranks may open theirs before the run has a folder, so
/// they start in a hidden one on the same file system, which then moves in.
class RecordFolder {
 public:
  explicit RecordFolder(std::string results_dir) : results_dir_(std::move(results_dir)) {}
  RecordFolder(const RecordFolder&) = delete;
  /// Removes the records of a run that came to no result.
  ~RecordFolder();

  /// What the paths of one job's records begin with; empty if the folder cannot be made. A later job of the
  /// same name replaces them.
  std::string stem(const std::string& name);
  void move_into(const std::optional<std::string>& run_dir);
  /// The run has a result. The folder goes only if nothing was recorded.
  void keep();
  const std::string& path() const { return path_; }

 private:
  std::string results_dir_;
  std::string path_;
  bool is_kept_ = false;
};

/// Names the stem of a job's records, or nothing if it keeps none.
using RecordStem = std::function<std::string()>;

/// Saves the records that ranks on other hosts handed in, and takes them out of the evidence.
void save_handed_in_records(Evidence& evidence, const RecordStem& stem);

}  // namespace stoker
