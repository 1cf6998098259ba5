#pragma once

#include <vector>

#include "reporting/metrics/scorer.h"
#include "workloads/training/report/delivery.h"

namespace stoker::training {

/// What the floor is judged on, beside the metrics.
struct FloorEvidence {
  std::vector<double> au_percent;  ///< of each epoch
  std::vector<Delivery> deliveries;
  double demand_bytes_per_s = 0;  ///< by the samples and the compute times that the run drew
  double late_points = 0;         ///< of AU, that late timers cost
  double start_share = 0;         ///< of the time, lost to an uneven start that a full epoch would dilute
};

/// Holds both AU and the reads to the floor. Sets `metrics.sustained_au_percent`, and adds the findings of a
/// miss.
void judge_floor(const Evidence& evidence, const FloorEvidence& seen, Score& score);

}  // namespace stoker::training
