#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/tree.h"
#include "reporting/html/run_charts.h"
#include "reporting/metrics/hosts.h"
#include "reporting/metrics/merged.h"
#include "reporting/metrics/stall_charge.h"

// The charts that are drawn from a run's evidence.
namespace stoker::html {
namespace {

/// Every other phase is shaded, and every stall.
std::vector<Band> phases_and_stalls(const Evidence& evidence) {
  constexpr size_t kMostBands = 200;

  std::vector<Band> bands;
  const std::vector<Phase>& phases = evidence.ranks.front().phases;
  for (size_t i = 1; i < phases.size() && phases.size() <= kMostBands; i += 2) {
    bands.push_back({phases[i].start_s, phases[i].start_s + phases[i].duration_s, phases[i].name});
  }
  for (const RankEvidence& rank : evidence.ranks) {
    for (const Stall& stall : rank.stalls) {
      if (stall.length_s < kNotableStallS || bands.size() >= kMostBands) continue;
      bands.push_back({stall.start_s, stall.start_s + stall.length_s, "stall", Tone::bad});
    }
  }
  return bands;
}

void add_if_ever_positive(Chart& chart, Line line) {
  const auto positive = [](const Point& point) { return point.y > 0; };
  if (std::any_of(line.points.begin(), line.points.end(), positive)) {
    chart.lines.push_back(std::move(line));
  }
}

template <int kPercentile>
double latency_at(const Interval& interval, double /*seconds*/) {
  if (interval.latency.count() == 0) return NAN;
  return kPercentile == 100 ? interval.latency.max_s() : interval.latency.quantile_s(kPercentile / 100.0);
}

/// The share of the samples in each twelfth of a decade.
Line spread_line(const std::string& name, const Histogram& histogram) {
  constexpr double kBinsADecade = 12;
  std::map<int, double> bins;
  for (const Histogram::Bucket& bucket : histogram.buckets()) {
    const auto bin = static_cast<int>(std::floor(std::log10(std::max(bucket.middle_s, 1e-9)) * kBinsADecade));
    bins[bin] += 100 * static_cast<double>(bucket.count) / static_cast<double>(histogram.count());
  }
  Line line{.name = name, .style = Line::Style::filled};
  if (bins.empty()) return line;
  const int last = bins.rbegin()->first;
  for (int bin = bins.begin()->first - 1; bin <= last + 1; ++bin) {
    line.points.push_back({std::pow(10, (bin + 0.5) / kBinsADecade), bins[bin]});
  }
  return line;
}

}  // namespace

double end_of_phases(const Evidence& evidence) {
  double end = 0;
  for (const RankEvidence& rank : evidence.ranks) {
    for (const Phase& phase : rank.phases) end = std::max(end, phase.start_s + phase.duration_s);
  }
  return end;
}

std::vector<Point> over_time(const Series& series, double end_s, double (*figure)(const Interval&, double),
                             size_t least_points) {
  constexpr size_t kMostPoints = 300;
  const size_t stride = std::max<size_t>(divide_up(series.intervals.size(), kMostPoints), 1);
  const double length = static_cast<double>(series.interval_s) * static_cast<double>(stride);
  std::vector<Point> points;
  for (size_t first = 0; first < series.intervals.size(); first += stride) {
    const double start = static_cast<double>(points.size()) * length;
    if (start + length > end_s + 1e-3) break;
    Interval merged;
    for (size_t i = first; i < std::min(first + stride, series.intervals.size()); ++i)
      merged.merge(series.intervals[i]);
    points.push_back({start + length / 2, figure(merged, length)});
  }
  if (points.size() < least_points) points.clear();
  return points;
}

std::vector<Chart> timeline_charts(const Evidence& evidence) {
  if (evidence.ranks.empty()) return {};
  const Series series = evidence.series();
  const double end = end_of_phases(evidence);
  const Axis time{"Time", Unit::seconds};
  Chart rates{.title = "Rate over time",
              .x = time,
              .y = {"Rate", Unit::bytes_per_s},
              .bands = phases_and_stalls(evidence)};
  const auto read = [](const Interval& at, double seconds) {
    return static_cast<double>(at.read_bytes) / seconds;
  };
  const auto written = [](const Interval& at, double seconds) {
    return static_cast<double>(at.write_bytes) / seconds;
  };
  add_if_ever_positive(rates, {"Read", over_time(series, end, read), Line::Style::filled});
  add_if_ever_positive(rates, {"Write", over_time(series, end, written), Line::Style::filled});
  if (rates.lines.size() == 1) rates.y.label = rates.lines[0].name + " rate";

  Chart tails{.title = "Latency over time",
              .x = time,
              .y = {"Latency", Unit::seconds, Axis::Scale::logarithmic},
              .bands = rates.bands};
  add_if_ever_positive(tails, {"P50", over_time(series, end, latency_at<50>)});
  add_if_ever_positive(tails, {"P99", over_time(series, end, latency_at<99>)});
  add_if_ever_positive(tails, {"Longest", over_time(series, end, latency_at<100>), Line::Style::dashed});
  return {rates, tails};
}

Line tail_line(const std::string& name, const Histogram& histogram) {
  constexpr int kStepsANine = 10;
  Line line{.name = name};
  if (histogram.count() < 2) return line;
  const double most_nines = std::min(std::log10(static_cast<double>(histogram.count())), 6.0);
  for (int step = 0; step <= most_nines * kStepsANine; ++step) {
    const double nines = static_cast<double>(step) / kStepsANine;
    line.points.push_back({nines, histogram.quantile_s(1 - std::pow(10, -nines))});
  }
  return line;
}

Chart tail_chart(std::vector<Line> lines) {
  std::erase_if(lines, [](const Line& line) { return line.points.empty(); });
  const std::string subject = lines.size() == 1 ? " of " + lines[0].name : "";
  return {.title = "Latency by percentile",
          .x = {.label = "Percentile", .scale = Axis::Scale::percentile},
          .y = {"Latency" + subject, Unit::seconds, Axis::Scale::logarithmic},
          .lines = std::move(lines)};
}

std::vector<Chart> latency_charts(const Evidence& evidence) {
  constexpr size_t kMostLines = 6;
  std::set<std::string> names;
  for (const RankEvidence& rank : evidence.ranks) {
    for (const auto& [name, histogram] : rank.latencies) {
      if (is_storage_latency(name) && histogram.count() > 1) names.insert(name);
    }
  }
  std::vector<std::pair<std::string, Histogram>> kinds;
  kinds.reserve(names.size());
  for (const std::string& name : names) {
    kinds.emplace_back(replace_all(replace_all(name, "_", " "), ".", " "), evidence.latency(name));
  }
  const Histogram requests = all_requests(evidence.series());
  const auto is_requests = [&](const auto& kind) {
    return kind.second.count() == requests.count() && kind.second.max_s() == requests.max_s();
  };
  if (requests.count() > 1 && std::none_of(kinds.begin(), kinds.end(), is_requests)) {
    kinds.emplace_back("request", requests);
  }
  // Those in which most time was spent come first.
  std::sort(kinds.begin(), kinds.end(),
            [](const auto& a, const auto& b) { return a.second.total_s() > b.second.total_s(); });
  kinds.resize(std::min(kinds.size(), kMostLines));
  Chart spread{.title = "Latency distribution",
               .x = {"Latency", Unit::seconds, Axis::Scale::logarithmic},
               .y = {"Share of operations", Unit::percent}};
  std::vector<Line> tails;
  for (const auto& [name, histogram] : kinds) {
    spread.lines.push_back(spread_line(name, histogram));
    tails.push_back(tail_line(name, histogram));
  }
  return {spread, tail_chart(std::move(tails))};
}

}  // namespace stoker::html
