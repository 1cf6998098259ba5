// One pass over a trace without I/O: it checks every line, and counts what a replay would do.
#pragma once

#include "workloads/kvcache/trace/spec.h"

namespace stoker::kvcache::trace {

/// What one copy asks of storage in the timed part of the trace.
struct Tally {
  uint64_t capacity = kNoLimit;
  Admit admit = Admit::always;
  uint64_t hits = 0;
  uint64_t hit_tokens = 0;
  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t evictions = 0;
  uint64_t most_held = 0;
  // In the busiest minute of the trace:
  uint64_t peak_reads = 0;
  uint64_t peak_writes = 0;
};

struct Survey {
  // Of the whole trace:
  uint64_t digest = 0;
  uint64_t all_requests = 0;
  double length_s = 0;
  uint64_t bunched = 0;

  // Of the timed part:
  uint64_t requests = 0;
  uint64_t blocks = 0;
  uint64_t input_tokens = 0;
  uint64_t output_tokens = 0;
  double span_s = 0;  ///< on the trace's clock
  Tally tally;
  /// For each admission rule, at capacities of 1, 2 and 5 times a power of ten, and without a limit.
  std::vector<Tally> curve;
};

Survey survey(Reader& reader, const Spec& spec, bool with_curve);

}  // namespace stoker::kvcache::trace
