#pragma once

#include "workloads/training/config.h"
#include "workloads/training/loaders.h"

namespace stoker::training {

/// A training run as one rank carries it out.
struct RunPlan {
  Plan plan;
  LoaderSpec loader;
  ReadMode mode;
  uint64_t epochs = 1;
  uint64_t samples_each = 0;     ///< Schedule::samples_each
  Share accelerators;            ///< this rank's, numbered within its group
  uint64_t host_read_bytes = 0;  ///< by this host in one epoch
};

RunPlan plan_run(const Request& request, const Config& config, const Dataset& dataset, const Site& site);

}  // namespace stoker::training
