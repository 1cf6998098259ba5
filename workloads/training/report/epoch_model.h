#pragma once

#include <cstdint>

#include "workloads/training/report/service_curve.h"

namespace stoker::training {

/// An epoch of the batch loader, with the time that its client's own work takes.
struct ModelledEpoch {
  uint64_t accelerators = 1;
  uint64_t readers = 1;
  uint64_t prefetch_size = 2;
  uint64_t batch_size = 1;
  uint64_t steps = 2;
  double compute_s = 0;
  /// The loader reads on past the last step, and the clock runs until its readers have stopped.
  bool cut_short = false;

  double start_s = 0;         ///< from one reader's start to the next's
  double delivery_s = 0;      ///< the main thread's, for each batch
  double barrier_s = 0;       ///< after each step
  double file_s = 0;          ///< a reader's for each file, spread over its reads
  double batch_s = 0;         ///< a reader's for each batch, after its reads
  double size_variation = 0;  ///< of one file, and so of `file_s`
  double exit_s = 0;          ///< after the last step
};

/// Plays the epoch against the storage. Returns the mean time of the steps that AU counts.
double modelled_step_s(const ModelledEpoch& epoch, const ServiceCurve& storage);

}  // namespace stoker::training
