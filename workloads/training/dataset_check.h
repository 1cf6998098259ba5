#pragma once

#include "workloads/training/dataset.h"

namespace stoker::training {

/// A run's preflight: refuses a dataset that is missing, half made, too small for `files`, not the one
/// configured, or on a mount that ignores direct I/O. It opens no data file.
Task<void> check_dataset(Session& session, const Dataset& dataset, uint64_t files, bool direct);

}  // namespace stoker::training
