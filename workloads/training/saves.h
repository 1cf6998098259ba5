#pragma once

#include <memory>
#include <optional>

#include "accelerators/interlude.h"
#include "engine/async/group.h"
#include "workloads/checkpoint/transfer.h"
#include "workloads/training/settings.h"

namespace stoker::checkpoint {

/// The checkpoints of a training run, in which each accelerator is one checkpoint process.
class TrainingSaves {
 public:
  /// False if none is asked for; or if none falls within a run that is shorter than its model expects.
  static bool are_due(const training::TrainingSettings& keys, uint64_t epochs, uint64_t steps);
  /// Adds what the saves take to the plan.
  TrainingSaves(const Request& request, const training::TrainingSettings& keys, const Site& site,
                uint64_t epochs, uint64_t steps, Plan& plan);

  Task<void> preflight(Session& session);
  Task<void> begin_epoch(Session& session, uint64_t epoch);
  Task<void> end_epoch(Session& session);
  /// For this epoch and the rank's `nth` accelerator. Asynchronous writes become members of `group`.
  std::unique_ptr<Interlude> interlude_for(Lane& lane, TaskGroup& group, uint64_t nth);
  Json evidence() const { return evidence_; }

 private:
  class Saver;
  void read_schedule(const training::TrainingSettings& keys, uint64_t epochs);
  [[noreturn]] void refuse_schedule() const;
  Target target_of(const Transfer& save) const;
  void add_to(Plan& plan) const;

  Layout layout_;
  IoPattern pattern_;
  Sequence epochs_;
  Sequence steps_;  ///< as the folders are named
  uint64_t run_epochs_;
  uint64_t steps_an_epoch_;
  double copy_s_ = 0;  ///< 0 if saves are synchronous
  int rank_;
  Share own_;
  bool on_files_;
  Plan placement_;  ///< only its folders
  std::optional<OwnedFolders> folders_;
  uint64_t seed_ = 0;
  size_t first_of_epoch_ = 0;  ///< in evidence_.saves
  CheckpointEvidence evidence_;
};

}  // namespace stoker::checkpoint
