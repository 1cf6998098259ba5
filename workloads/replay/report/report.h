#pragma once

#include "engine/record/histogram.h"
#include "reporting/metrics/workload_report.h"

namespace stoker::replay {

/// RankEvidence::workload
struct ReplayRecord {
  int format_version = 1;
  uint64_t calls = 0;
  uint64_t opens = 0;
  uint64_t read_bytes = 0;
  uint64_t write_bytes = 0;
  uint64_t diverged = 0;  ///< calls that failed or fell short, where the job's had not
  double calls_s = 0;     ///< spent in them, over all threads
  double duration_s = 0;  ///< of the job, with these calls and its own pauses
  double traced_duration_s = 0;
  Histogram lateness;
};
STOKER_JSON_CONVERSIONS(ReplayRecord);

const WorkloadReport& report();

}  // namespace stoker::replay
