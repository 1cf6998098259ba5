#pragma once

#include "runner/execute.h"

namespace stoker {

/// Whether the request gets a folder in the results tree.
bool keeps_results(const Request& request, const Environment& environment);

/// Refuses now what would otherwise fail only after the run.
void check_results_dir(const std::string& results_dir);

/// Logs the title and the plan of a run that is about to start.
void announce_plan(const Evidence& evidence);

/// The one way from a plan to a saved result, for a run, a search and a mix.
class RunSaver {
 public:
  /// Unless it `saves`, it only assesses.
  RunSaver(const Options& options, bool saves);
  RunSaver(const RunSaver&) = delete;
  RunSaver& operator=(const RunSaver&) = delete;
  /// Removes the folder of a run that came to no result.
  ~RunSaver();

  /// Makes the run's folder, or refuses.
  void begin(const Evidence& planned);
  /// Nothing before begin(), or if it does not save.
  const std::optional<std::string>& run_dir() const { return run_dir_; }
  /// Assesses and saves. If saving fails, the run becomes an error whose finding says where a copy was put.
  Execution finish(Evidence evidence);

 private:
  std::string results_dir_;
  bool saves_;
  std::optional<std::string> run_dir_;
};

}  // namespace stoker
