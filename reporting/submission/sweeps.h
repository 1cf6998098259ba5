#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/record/result.h"
#include "reporting/metrics/metric.h"

// Runs of one command that differ in the value of one setting.
namespace stoker {

struct SweepPoint {
  std::string value;  ///< as it was typed
  std::optional<double> number;
  std::vector<const Result*> runs;  ///< the loops of the newest command with this value

  /// The mean over the loops, as people may be shown it. Nothing unless every loop has the figure.
  std::optional<double> figure(const Metric& metric) const;
  const Result& worst() const;
};

/// It points into the runs that it was made from.
struct Sweep {
  std::string name;  ///< "block-size"
  std::string title;
  std::vector<SweepPoint> points;  ///< in numeric order, or else in that in which they ran
  std::vector<Metric> metrics;     ///< that any point tracks, the headline first
};

/// A count, a size in bytes or a time in seconds.
std::optional<double> sweep_number(const std::string& value);
/// The two halves of RunIdentity::sweep.
std::string swept_name(const RunIdentity& run);
std::string swept_value(const RunIdentity& run);

/// `runs` are oldest first.
std::vector<Sweep> sweeps_of(const std::vector<Result>& runs);

/// With `bars`, a last column charts the headline figure.
Table sweep_table(const Sweep& sweep, bool bars);
Json sweeps_json(const std::vector<Sweep>& sweeps);

}  // namespace stoker
