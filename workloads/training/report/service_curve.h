#pragma once

#include <vector>

#include "workloads/training/report/evidence.h"

namespace stoker::training {

/// How long the storage takes over a file, by how many are read at once. Below the knee that is a latency.
/// Above it the storage is full, and the time grows with the depth.
struct ServiceCurve {
  double unloaded_s = 0;
  double knee = 1e18;
  double sharpness = 1;
  double full_at = 1e18;  ///< the depth beyond which more readers get no more
  double variation = 0;   ///< of one file's time at one depth: its deviation ÷ its mean

  double seconds(double depth) const;
  /// From one file to the next, for so many readers that each work for `own_s` on every file.
  double turnaround_s(double readers, double own_s) const;
};

/// The bins' depths count the readers of all ranks. The curve is for files of `file_bytes`, whose opens
/// take `open_s`.
ServiceCurve fit_service_curve(const std::vector<ReadsAtDepth>& bins, double file_bytes, double open_s);

}  // namespace stoker::training
