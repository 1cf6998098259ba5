#pragma once

#include <functional>
#include <memory>

#include "engine/record/evidence.h"
#include "engine/run/job.h"
#include "engine/storage/backend.h"

namespace stoker {

class StartGate;

struct RunSettings {
  std::string cache_control = "auto";
  bool follows_rules = false;  ///< a closed or open run, which drops the whole cache where it may
  bool on_files = true;        ///< whether the folders are on this host's mounts
  std::vector<Mount> mounts;   ///< of this rank's folders, as they were planned
  Duration io_timeout = std::chrono::seconds(600);
  std::optional<Duration> time_limit;  ///< for the whole job, which then ends with an error
  int lanes = 1;
  bool heeds_signals = true;     ///< false for cleaning up after one
  StartGate* gate = nullptr;     ///< in a mix
  bool outlasts_errors = false;  ///< from the first timed phase on, I/O that fails is tried again
  /// On all ranks or on none. That of rank 0 says what the paths of their records of acknowledged writes
  /// begin with, or nothing if there are to be none. It is called only if the job writes.
  std::function<std::string()> record;
  /// Called on the main thread once every rank has passed its preflight. It may throw a Refusal.
  std::function<void()> on_start;
  /// A SecondListener, for all ranks or for none. That of rank 0 gets the seconds of all, on the main thread.
  std::function<void(const std::string&)> on_second;
};

/// Takes a job through preflight, run and tidy on this rank, and returns what was seen.
/// Throws a Refusal if nothing ran; any later error or signal is in the evidence.
RankEvidence run_job(std::shared_ptr<Job> job, std::unique_ptr<Backend> backend, Cluster& cluster,
                     const RunSettings& settings);

/// Whether a job was left with I/O that never ended. Its threads are stuck, so leave through _exit().
bool io_was_abandoned();

}  // namespace stoker
