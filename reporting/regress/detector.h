#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

// Decides, from numbers alone, whether a metric changed. docs/reference/compare-and-regress.md gives the
// method.
namespace stoker::regress {

inline constexpr size_t kLeastHistory = 5;  ///< earlier runs needed to know the noise
inline constexpr size_t kBaselineRuns = 10;
inline constexpr size_t kDriftRuns = 5;  ///< the newest runs, whose mean is held against the baseline

/// One metric's history.
struct Trend {
  std::vector<double> values;  ///< oldest first
  bool higher_is_better = true;
  double least_change = 0.03;  ///< the share below which a change does not matter
  double resolution = 0;       ///< 1 for whole numbers, which may flip by one for no reason
  /// values[accepted_from, accepted_to) are a level that the user accepted. Earlier ones give only noise.
  size_t accepted_from = 0;
  size_t accepted_to = 0;
  /// The saved start of the baseline. Good runs after the accepted ones fill it up.
  std::vector<double> pinned;
};

enum class Change {
  unknown,  ///< too little history, and no fall past the coarse limit
  none,
  improvement,
  step,   ///< worse than the runs before it
  drift,  ///< the newest runs together are worse than the baseline
};

/// One run against those before it.
struct Reading {
  Change change = Change::unknown;
  std::optional<double> expected;  ///< the level of the good runs before it; in a drift, of the last
  std::optional<double> limit;     ///< a value worse than this is a step
  std::optional<double> noise;     ///< standard deviation ÷ level

  bool regressed() const { return change == Change::step || change == Change::drift; }
};

struct Detection {
  std::vector<Reading> readings;  ///< one for each value
  std::optional<double> baseline;
  std::vector<size_t> baseline_runs;  ///< those that filled it, beside the pinned values
  std::optional<size_t> first_bad;    ///< if the last value regressed: where that began
};

class Detector {
 public:
  /// All the metrics that are judged together share one budget of false alarms.
  explicit Detector(size_t metrics);

  Detection detect(const Trend& trend);

 private:
  class Replay;
  /// Student's limit for one metric's share of `chance`; remembered, because it is slow to compute.
  double limit(double chance, size_t freedom);

  double metrics_;
  std::map<std::pair<double, size_t>, double> limits_;
};

}  // namespace stoker::regress
