#pragma once

#include <string>
#include <vector>

#include "engine/base/units.h"
#include "reporting/validation/checklist.h"
#include "runner/suite/resume.h"

namespace stoker::suite {

/// What some steps will take together.
struct Cost {
  uint64_t steps = 0;
  uint64_t files = 0;  ///< that they make
  uint64_t read_bytes = 0;
  uint64_t write_bytes = 0;
  uint64_t space_bytes = 0;    ///< the most that they add to the storage at once
  double paced_s = 0;          ///< that the workloads fix, if storage keeps up
  uint64_t unpaced_bytes = 0;  ///< moved by steps that go as fast as storage lets them
  double slowed_s = 0;         ///< that paced steps take longer, since the assumed rate does not keep up

  double seconds(double bytes_per_s) const {
    return paced_s + slowed_s + static_cast<double>(unpaced_bytes) / bytes_per_s;
  }
};

struct BlockForecast {
  std::string entry;
  std::string group;
  size_t kept = 0;  ///< steps that an earlier selection finished
  std::string why_repeated;
  bool finds_count = false;     ///< of `auto`
  bool shares_dataset = false;  ///< an earlier entry generates it
  std::optional<Cost> cost;     ///< of the other steps; nothing if they cannot be planned
};

/// All that can be known of a sitting before any I/O.
struct Forecast {
  std::vector<BlockForecast> groups;
  Cost total;
  std::vector<Mount> mounts;  ///< of the steps' folders that this host sees
  Checklist checklist;
  /// Each stops the suite from starting: a cause, a new line, and its fix.
  std::vector<Finding> obstacles;
  std::vector<Finding> warnings;
  /// For each entry that cannot pass at the assumed rate.
  std::vector<Finding> too_slow;
  /// Those of the warnings that name what a rehearsal leaves out.
  std::vector<Finding> untried;

  /// `refused` with an obstacle, and `fail` with a broken rule that does not stop the runs.
  Verdict verdict() const;
};

/// Only the storage decides how long some steps take. Estimates assume this rate unless given another.
inline constexpr double kAssumedBytesPerSecond = kGiB;

/// Changes nothing.
Forecast forecast_suite(const Suite& suite, const Selection& selection, Launcher& launcher,
                        double assumed_bytes_per_s = kAssumedBytesPerSecond);

/// The table of costs and their sum.
std::string describe_costs(const Suite& suite, const Forecast& forecast, double assumed_bytes_per_s);
/// `{metrics, steps, rules}`.
Json forecast_json(const Forecast& forecast, double assumed_bytes_per_s);

}  // namespace stoker::suite
