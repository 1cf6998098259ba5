#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/record/result.h"
#include "reporting/catalog/catalog.h"
#include "reporting/html/chart.h"

namespace stoker {
struct Sweep;
}

// The charts that any workload's runs give. One without data draws as nothing, so callers need not check.
namespace stoker::html {

/// A run under the name that a legend gives it.
struct NamedRun {
  std::string name;
  const Result* result;
};

double end_of_phases(const Evidence& evidence);

/// One figure of a series against seconds, in few enough points to draw. `figure` gets an interval and its
/// length, and returns NaN for a gap. What lies past `end_s` is left out, so a part interval is no dip.
/// A run of a few seconds has no shape, and gives no points unless fewer are allowed.
std::vector<Point> over_time(const Series& series, double end_s,
                             double (*figure)(const Interval&, double seconds), size_t least_points = 4);

/// Rates and tails second by second, with the phases and the stalls.
std::vector<Chart> timeline_charts(const Evidence& evidence);

/// The spread of the requests' latency, and the tail of every kind of operation.
std::vector<Chart> latency_charts(const Evidence& evidence);

/// Latency against the percentile, out to the last one that the samples can tell.
Line tail_line(const std::string& name, const Histogram& histogram);
Chart tail_chart(std::vector<Line> lines);

/// What searches of one workload found at each load, from `metrics.curve`.
std::vector<Chart> search_charts(const std::vector<NamedRun>& searches);

/// Latency against the rate offered: one search's percentiles, or several searches over each other.
std::vector<Chart> load_curve_charts(const std::vector<NamedRun>& searches);

/// The headline figure against the values, and a second rate if that goes its own way.
std::vector<Chart> sweep_charts(const Sweep& sweep);

/// Of runs of one workload. Those of the same name make one line. Each chart needs two different points.
Chart load_chart(const std::vector<NamedRun>& runs);
Chart trade_off_chart(const std::vector<NamedRun>& runs);

}  // namespace stoker::html
