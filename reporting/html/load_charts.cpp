#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "engine/base/statistics.h"
#include "reporting/html/run_charts.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/load_curve.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/search_metrics.h"
#include "reporting/metrics/workload_report.h"

// The charts that are drawn from results alone: what happens as the load rises.
namespace stoker::html {
namespace {

Chart curve_frame(const SearchReport& report) {
  return {.title = report.value_chart,
          .x = {report.load_axis, Unit::count, Axis::Scale::whole},
          .y = {report.value_axis, report.unit == Unit::per_second ? Unit::count : report.unit}};
}

/// Adds one search's line of `figure`. Where a load was tried twice, the later try stands.
void add_curve(Chart& chart, const NamedRun& run, const Metric& figure, const std::string& knee_label) {
  std::map<double, const Json*> probes;
  for (const Json& probe : search::metric::kCurve.in(run.result->metrics)) {
    if (const auto load = search::point::kLoad.number(probe); load && figure.number(probe))
      probes[*load] = &probe;
  }
  Line line{.name = run.name, .style = Line::Style::dotted_at_points};
  std::optional<Point> limit;
  for (const auto& [load, probe] : probes) {
    Point point{load, figure.number(*probe).value_or(NAN)};
    // A short probe is judged by the AU that its reads could keep up.
    if (chart.y.unit == Unit::percent)
      point.y = std::min(point.y, search::point::kSustained.number(*probe).value_or(point.y));
    line.points.push_back(point);
    if (search::point::kPassed.in(*probe) == true && search::point::kConfirming.in(*probe) != false)
      limit = point;
    if (search::point::kPassed.in(*probe) == false) chart.callouts.push_back({point, "", Tone::bad});
    if (search::point::kKnee.in(*probe) == true && !knee_label.empty())
      chart.events.push_back({load, knee_label, Tone::warning});
  }
  if (limit) chart.callouts.push_back({*limit, "", Tone::good});
  chart.lines.push_back(std::move(line));
}

void add_floor(Chart& chart, const SearchReport& report, const std::vector<NamedRun>& runs) {
  if (report.floor == nullptr) return;
  std::set<double> floors;
  for (const NamedRun& run : runs) {
    if (const auto floor = report.floor->number(run.result->metrics)) floors.insert(*floor);
  }
  for (const double floor : floors)
    chart.levels.push_back({floor, "floor " + format_figure(floor, report.unit), Tone::bad});
}

}  // namespace

std::vector<Chart> search_charts(const std::vector<NamedRun>& searches) {
  if (searches.empty()) return {};
  std::vector<Chart> charts = load_curve_charts(searches);
  // The load curve may be the search's only one.
  if (!load_curve::kUnit.in(searches.front().result->metrics).is_null()) return charts;
  const SearchReport& report = search_report_of(*searches.front().result);
  Chart value = curve_frame(report);
  // Work a second grows as its objects shrink, but bytes a second keep their meaning.
  const bool in_bytes = report.unit == Unit::per_second && is_reduced(*searches.front().result);
  if (in_bytes)
    value = {.title = "Bandwidth against load", .x = value.x, .y = {"Bandwidth", Unit::bytes_per_s}};
  value.caption = "A ring marks the confirmed limit, and a cross each load that failed.";
  Chart latency{.title = report.latency_chart, .x = value.x, .y = {"P99", Unit::seconds}};
  for (const NamedRun& run : searches) {
    add_curve(value, run, in_bytes ? search::point::kRate : search::point::kValue, "");
    add_curve(latency, run, search::point::kP99, searches.size() > 1 ? "knee of " + run.name : "knee");
  }
  if (!in_bytes) add_floor(value, report, searches);
  if (const auto target = search::metric::kMaxP99.number(searches.front().result->metrics))
    latency.levels.push_back({*target, "target " + format_figure(target, Unit::seconds), Tone::bad});
  charts.insert(charts.begin(), {value, latency});
  return charts;
}

Chart load_chart(const std::vector<NamedRun>& runs) {
  if (runs.empty()) return {};
  const SearchReport& report = search_report_of(*runs.front().result);
  if (report.run_value == nullptr) return {};
  std::map<std::string, std::map<double, std::vector<double>>> lines;
  for (const NamedRun& run : runs) {
    const auto value = report.run_value->number(run.result->metrics);
    if (value && run.result->run.action == Action::run)
      lines[run.name][units_of(*run.result)].push_back(*value);
  }
  Chart chart = curve_frame(report);
  if (std::none_of(lines.begin(), lines.end(), [](const auto& line) { return line.second.size() > 1; }))
    return chart;
  for (const auto& [name, counts] : lines) {
    Line& line = chart.lines.emplace_back(Line{.name = name, .style = Line::Style::dotted_at_points});
    for (const auto& [count, values] : counts) line.points.push_back({count, mean(values)});
  }
  add_floor(chart, report, runs);
  return chart;
}

Chart trade_off_chart(const std::vector<NamedRun>& runs) {
  const TradeOff* trade = runs.empty() ? nullptr : report_of(runs.front().result->run.workload).trade_off;
  if (trade == nullptr) return {};
  Chart chart{.title = trade->title,
              .caption = trade->caption,
              .x = {trade->rate_axis},
              .y = {trade->quality.label, trade->quality.unit, Axis::Scale::fitted}};
  std::map<std::string, std::vector<Point>> lines;
  std::map<std::string, int> runs_of_line;
  size_t points = 0;
  for (const NamedRun& run : runs) {
    const auto add = [&](const Json& figures) {
      const auto rate = trade->rate.number(figures);
      const auto quality = trade->quality.number(figures);
      if (!rate || !quality) return;
      lines[run.name].push_back({*rate, *quality});
      ++points;
    };
    // A search sweeps at a fixed load, so beside other runs it stands by its limit.
    const bool is_search = run.result->run.action == Action::search;
    const Json& sweep = (is_search ? trade->search_sweep : trade->run_sweep).in(run.result->metrics);
    if (sweep.empty() || (is_search && runs.size() > 1)) {
      add(run.result->metrics);
    } else {
      std::for_each(sweep.begin(), sweep.end(), add);
    }
    ++runs_of_line[run.name];
  }
  if (points < 2) return chart;
  for (auto& [name, line] : lines) {
    // One run's sweep is a curve. The points of several are a cloud.
    const auto style = runs_of_line[name] == 1 ? Line::Style::dotted_at_points : Line::Style::points_only;
    chart.lines.push_back({name, std::move(line), style});
  }
  return chart;
}

}  // namespace stoker::html
