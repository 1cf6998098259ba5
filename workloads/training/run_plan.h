#pragma once

#include "workloads/training/config.h"
#include "workloads/training/loaders.h"

namespace stoker::training {

/// One pass over some files: an epoch, or an evaluation.
struct PassPlan {
  LoaderSpec loader;
  ReadMode mode;
  Share files;  ///< among those of this rank's group
  Schedule::Shuffle shuffle = Schedule::Shuffle::off;
  uint64_t samples_each = 0;     ///< dealt to each accelerator
  double bytes_per_sample = 0;   ///< that are read
  uint64_t host_read_bytes = 0;  ///< by this host
};

/// A training run as one rank carries it out.
struct RunPlan {
  Plan plan;
  uint64_t epochs = 1;
  Share accelerators;  ///< this rank's, numbered within its group
  PassPlan epoch;
  std::optional<PassPlan> evaluation;
  uint64_t first_evaluated_epoch = 1;
  uint64_t epochs_between_evaluations = 1;

  bool evaluates_after(uint64_t epoch_number) const {
    return evaluation && epoch_number >= first_evaluated_epoch &&
           (epoch_number - first_evaluated_epoch) % epochs_between_evaluations == 0;
  }
};

RunPlan plan_run(const Request& request, const Config& config, const Dataset& dataset, const Site& site);

}  // namespace stoker::training
