// What workloads that repeat recorded traffic have in common.
#pragma once

#include "engine/record/finding.h"
#include "reporting/metrics/metric.h"

namespace stoker {

inline const FindingKind kReplayLate{"replay_late", Effect::bounds,
                                     "The client could not repeat a trace on time."};

/// In a plan's sizing, for a job that reads some bytes again, which a cache may serve as it did for the job
/// itself: the share of the bytes read that must come from storage.
inline const Metric kFirstReadShare{"first_read_share", "First reads", Unit::fraction};

}  // namespace stoker
