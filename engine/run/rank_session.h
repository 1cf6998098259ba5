#pragma once

#include <mutex>

#include "engine/base/files.h"
#include "engine/run/interference_watch.h"
#include "engine/run/mount_watch.h"
#include "engine/run/phase_watch.h"
#include "engine/run/promise_watch.h"
#include "engine/run/run_job.h"
#include "engine/run/second_watch.h"
#include "engine/storage/error_log.h"

namespace stoker {

/// Conducts one job on one rank from the main thread, and watches over it.
class RankSession final : public Session {
 public:
  RankSession(std::shared_ptr<Job> job, std::unique_ptr<Backend> backend, Cluster& cluster,
              RunSettings settings);

  /// Returns false if I/O still hangs; this object must then never be destroyed.
  bool conduct();
  /// Throws a Refusal if the job never began.
  RankEvidence take_evidence();

  Loop& loop() override { return loop_; }
  Storage& storage() override { return *storage_; }
  Cluster& cluster() override { return cluster_; }
  int lane_count() const override { return lane_group_.size(); }
  Task<void> run_phase(const PhaseSpec& asked, const LaneWork& work) override;
  bool is_in_mix() const override { return settings_.gate != nullptr; }
  Task<void> await_start() override;
  Task<std::string> empty_cache(const FileList& files, uint64_t bytes) override;
  void require_space(uint64_t bytes, uint64_t files, const std::string& why, const std::string& fix) override;
  void lock_folder(const std::string& folder, bool exclusive) override;
  void release_mounts() override;
  Task<void> regain_mounts() override;
  void note(Finding finding) override;
  bool stopping() const override { return stopping_; }

 private:
  std::unique_ptr<Storage> make_storage(Loop& loop, Meter& meter);
  Task<void> stages();
  Task<void> begin();
  /// Safe from any thread. The first cause is the one reported.
  void stop(const std::exception_ptr& cause);
  void cancel_loops();
  void watch();
  void heed_mounts();
  void end_phase();
  void end_seconds();
  /// A pause of the process is no part of how long I/O has waited.
  TimePoint running_for(Duration span, TimePoint now) const;

  std::shared_ptr<Job> job_;
  std::unique_ptr<Backend> backend_;
  Cluster& cluster_;
  RunSettings settings_;
  Loop loop_;
  TimePoint started_ = loop_.now();
  Timeline untimed_;
  Meter meter_;
  ErrorLog errors_{settings_.io_timeout};
  PromiseWatch promises_{settings_, job_->plan()};
  std::unique_ptr<Storage> storage_;
  std::optional<TrafficCounter> counter_;
  std::vector<Descriptor> locks_;
  MountWatch mounts_;
  uint64_t denied_threads_ = 0;  ///< before this job

  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;  ///< guards the cause and the evidence's findings
  std::exception_ptr cause_;
  RankEvidence evidence_;

  bool began_ = false;
  bool tidying_ = false;
  bool abandoned_ = false;
  std::optional<TimePoint> abandon_at_;
  std::string cache_method_;
  std::optional<InterferenceWatch> interference_;  ///< not on the virtual clock
  std::optional<PhaseWatch> phase_;
  std::optional<Task<void>> stages_;
  LaneGroup lane_group_;                ///< after all that its threads use, so that they end first
  std::optional<SecondWatch> seconds_;  ///< not on the virtual clock
};

}  // namespace stoker
