// What the pauses between a job's reads tell of its steps.
#pragma once

#include <cstdint>
#include <vector>

#include "workloads/capture/call.h"

namespace stoker::capture {

/// One thread's calls on the dataset. Its progress is counted in any unit, such as files or bytes.
struct ReaderTrack {
  struct Pause {
    double length_s = 0;
    double progress = 0;  ///< when it began
    double end_s = 0;
    double calls_s = 0;  ///< spent in calls until then
  };

  void add(const Call& call, double more_progress);

  double first_s = -1;
  double last_s = 0;
  double calls_s = 0;
  double progress = 0;
  std::vector<Pause> pauses;
};

/// A loader's worker makes a batch, and then waits until the accelerator has taken an earlier one. So its
/// longest pauses come at equal distances.
struct Rhythm {
  double batch = 0;      ///< in units of progress; 0 if no such pauses were found
  double period_s = 0;   ///< of one reader, for a unit
  double working_s = 0;  ///< the part of that in which it neither calls nor waits
  double waiting_s = 0;
  bool reads_ahead = true;  ///< false if it waits after its first batch as long as after any
  double first_wait_s = 0;  ///< for a unit
};

Rhythm find_rhythm(const std::vector<const ReaderTrack*>& readers);

}  // namespace stoker::capture
