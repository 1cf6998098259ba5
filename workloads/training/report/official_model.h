#pragma once

#include <optional>
#include <string>

#include "engine/record/evidence.h"
#include "workloads/training/report/client_profile.h"
#include "workloads/training/report/epoch_model.h"

namespace stoker::training {

/// The reference on the storage that a run measured: the run's loader, with the reference's own work added.
class OfficialModel {
 public:
  struct Load {
    uint64_t accelerators = 1;
    uint64_t readers = 1;
    bool long_epoch = true;  ///< at least as long as the rules ask, in place of the run's own
  };

  /// Why the reference cannot be predicted from this run; nothing if it can.
  static std::optional<std::string> why_unknown(const Evidence& evidence);
  /// `times` are the sums over all accelerators and epochs.
  OfficialModel(const Evidence& evidence, const EpochTimes& times, uint64_t accelerator_epochs);

  Load own_load() const { return {run_.accelerators, run_.readers}; }
  uint64_t steps() const { return run_.steps; }
  bool is_cut_short() const { return cut_short_; }
  bool is_calibrated() const { return !client_.model.empty(); }
  /// The points that a prediction may be off by.
  double tolerance() const;

  double au_percent(const Load& load) const;
  /// On storage that takes no time.
  double ceiling_percent(const Load& load) const;
  double cores() const;
  double memory_bytes() const;

 private:
  ModelledEpoch epoch_of(const Load& load) const;
  double window_step_s(const Load& load) const;
  uint64_t readers_of(const Load& load) const;
  double file_s() const;
  double batch_s() const;

  ClientProfile client_;
  ServiceCurve storage_;
  ModelledEpoch run_;  ///< as Stoker ran it
  uint64_t hosts_ = 1;
  uint64_t host_cores_ = 1;
  bool cut_short_ = false;
  bool direct_ = false;
  double file_bytes_ = 0;
  double batch_bytes_ = 0;    ///< of what a reader hands to the main thread
  double new_share_ = 0;      ///< of the bytes that are read into new memory
  double window_ = 0;         ///< files in flight for each reader of the window loader; else 0
  double own_step_s_ = 0;     ///< as measured, less late timers and saves
  double unexplained_s_ = 0;  ///< of that, what the model lacks: stalls, tails and luck
  double copy_s_per_byte_ = 0;
};

}  // namespace stoker::training
