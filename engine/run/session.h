#pragma once

#include <functional>
#include <string>

#include "engine/cluster/cluster.h"
#include "engine/host/page_cache.h"
#include "engine/record/evidence.h"
#include "engine/run/lane.h"

namespace stoker {

/// Starts a lane's part of some work, on that lane's thread. A plain function that returns a task, never a
/// coroutine itself: `const LaneWork work = [this](Lane& lane) { return read_files(lane); };`.
using LaneWork = std::function<Task<void>(Lane&)>;

struct PhaseSpec {
  std::string name;  ///< "epoch 2 of 5"
  PhaseKind kind = PhaseKind::work;
  bool timed = true;     ///< an untimed phase shows progress but leaves no evidence
  uint64_t parties = 0;  ///< how many tasks of this rank meet at Lane::barrier()
  // The first of these that is set drives the progress bar. They are this rank's.
  uint64_t total_work = 0;  ///< as counted by Meter::add_work
  uint64_t total_bytes = 0;
  Duration duration{};
  uint64_t accelerators = 0;  ///< if set, the bar shows live AU
};

/// A job's view of its rank. The job's own coroutines run on the main loop, which does no timed I/O:
/// they prepare, then hand each phase to the lanes.
///
/// An error anywhere, a signal or I/O hung past --io-timeout cancels every loop of every rank.
class Session {
 public:
  virtual ~Session() = default;

  virtual Loop& loop() = 0;
  /// For manifests and checks; what it does is not counted.
  virtual Storage& storage() = 0;
  virtual Cluster& cluster() = 0;
  virtual int lane_count() const = 0;

  /// Runs `work` on every lane and waits for all. A timed phase starts on all ranks together, so every
  /// rank must run the same timed phases in the same order.
  virtual Task<void> run_phase(const PhaseSpec& spec, const LaneWork& work) = 0;

  /// Whether a mix says when this job starts and ends.
  virtual bool is_in_mix() const { return false; }
  /// In a mix, waits for the job's start, as its first timed phase otherwise would. Every rank calls it at
  /// the same point.
  virtual Task<void> await_start() { co_return; }

  /// Empties this host's cache of the files as --cache-control and the division ask. The method is
  /// recorded with the next timed phase, and returned: "drop_caches", "evict", "failed", "none",
  /// or "needless: " and a reason, such as "direct I/O".
  /// `bytes` is how much this host reads in that phase.
  virtual Task<std::string> empty_cache(const FileList& files, uint64_t bytes) = 0;

  /// Refuses unless each of this rank's folders has room for its part of the job's `bytes` and `files`.
  /// `why` says what needs them: "2 B200s need 956 GiB of unet3d data (rule 3.1.2)".
  virtual void require_space(uint64_t bytes, uint64_t files, const std::string& why,
                             const std::string& fix) = 0;

  /// Keeps other Stokers out of an existing folder until the job ends; readers may share it. Refuses.
  virtual void lock_folder(const std::string& folder, bool exclusive) = 0;

  /// A mount that changes breaks the job. Between these two calls, and with no I/O, a hook may unmount this
  /// rank's folders. The second throws a Failure unless the same storage is back.
  virtual void release_mounts() {}
  virtual Task<void> regain_mounts() { co_return; }

  /// Adds to the result. Safe from any thread.
  virtual void note(Finding finding) = 0;
  /// Whether the job is being stopped. Safe from any thread; long offloaded work polls it.
  virtual bool stopping() const = 0;
};

}  // namespace stoker
