#pragma once

#include "engine/run/job.h"
#include "workloads/checkpoint/options.h"

namespace stoker::checkpoint {

/// Saves, then restores. Each checkpoint is one timed phase; pauses and housekeeping lie between them.
class CheckpointJob final : public Job {
 public:
  CheckpointJob(const Request& request, const Site& site);

  uint64_t useful_lanes() const override { return own_.count; }
  Task<void> preflight(Session& session) override;
  Task<void> run(Session& session) override;
  Json evidence() const override { return evidence_; }

 private:
  Task<void> find_earlier_saves(Session& session);
  /// Of a run that was cut short: the latest steps in a row that every rank finds finished.
  Task<Share> find_finished_steps(Session& session, uint64_t planned);
  Task<bool> is_finished(Storage& storage, uint64_t step);
  Task<void> require_whole_files(Session& session, uint64_t step);
  Task<void> save_all(Session& session);
  Task<void> run_hook(Session& session);
  Task<void> load_all(Session& session);
  Task<void> transfer(Session& session, const Target& target, bool saving, Transfer& record);

  Target target_at(uint64_t step) const;
  /// Whose files the process restores.
  uint64_t source_of(uint64_t process) const { return (process + shift_) % options_.layout.processes; }

  RunOptions options_;
  int rank_;
  bool has_objects_;
  std::optional<OwnedFolders> folders_;
  Share own_;
  uint64_t shift_ = 0;
  uint64_t seed_ = 0;
  Share on_storage_;  ///< the steps of the checkpoints that can be restored
  CheckpointEvidence evidence_;
};

}  // namespace stoker::checkpoint
