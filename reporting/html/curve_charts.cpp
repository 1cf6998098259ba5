// The charts of open-loop load curves and of sweeps.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reporting/html/run_charts.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/load_curve.h"
#include "reporting/metrics/search_metrics.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/submission/sweeps.h"

namespace stoker::html {
namespace {

Chart latency_frame(const std::string& title, const load_curve::Curve& curve) {
  return {.title = title,
          .caption =
              "Requests arrive at random, and latency counts from when each was due. A cross marks a "
              "load that was not kept up with.",
          .x = {"Offered, " + curve.unit},
          .y = {"Latency", Unit::seconds, Axis::Scale::logarithmic}};
}

void add_latencies(Chart& chart, const std::string& name, const load_curve::Curve& curve,
                   Percentile percentile) {
  Line& line = chart.lines.emplace_back(Line{.name = name, .style = Line::Style::dotted_at_points});
  for (const load_curve::Point& point : curve.points) {
    line.points.push_back({point.offered_per_s, point.latency(percentile).value_or(NAN)});
    if (!point.kept_up && point.latency(percentile))
      chart.callouts.push_back({line.points.back(), "", Tone::bad});
  }
}

Chart sweep_chart(const Sweep& sweep, const Metric& metric) {
  Chart chart{.title = fmt::format("{} against {}", shown_label(metric), sweep.name),
              .x = {.label = sweep.name, .scale = Axis::Scale::named},
              .y = {metric.label, metric.unit == Unit::per_second ? Unit::count : metric.unit}};
  Line& line = chart.lines.emplace_back(Line{.style = Line::Style::dotted_at_points});
  for (const SweepPoint& point : sweep.points) {
    const Flaw flaw = flaw_of(point.worst());
    line.points.push_back({static_cast<double>(chart.x.names.size()), point.figure(metric).value_or(NAN)});
    chart.x.names.push_back(point.value);
    if ((flaw == Flaw::none && point.worst().verdict == Verdict::pass) || !point.figure(metric)) continue;
    chart.callouts.push_back({line.points.back(), "", flaw == Flaw::none ? Tone::bad : Tone::warning});
    chart.caption =
        "A cross marks a run that failed, and a ring one whose figure is in doubt; the table says why.";
  }
  return chart;
}

/// Whether two figures rise and fall together, as samples and bytes a second do.
bool move_together(const Sweep& sweep, const Metric& a, const Metric& b) {
  std::vector<double> ratios;
  for (const SweepPoint& point : sweep.points) {
    if (const auto each = ratio(point.figure(a).value_or(0), point.figure(b).value_or(0)))
      ratios.push_back(*each);
  }
  return ratios.empty() || std::ranges::max(ratios) < 1.5 * std::ranges::min(ratios);
}

}  // namespace

std::vector<Chart> load_curve_charts(const std::vector<NamedRun>& searches) {
  std::vector<Chart> charts;
  for (const NamedRun& run : searches) {
    const std::optional<load_curve::Curve> curve = load_curve::curve_in(*run.result);
    if (!curve) continue;
    if (searches.size() == 1) {
      charts = {latency_frame("Latency against load", *curve)};
      add_latencies(charts[0], "P50", *curve, Percentile::p50);
      add_latencies(charts[0], "P99", *curve, Percentile::p99);
      add_latencies(charts[0], "P99.9", *curve, Percentile::p999);
    } else {
      if (charts.empty())
        charts = {latency_frame("P99 against load", *curve), latency_frame("P50 against load", *curve)};
      add_latencies(charts[0], run.name, *curve, Percentile::p99);
      add_latencies(charts[1], run.name, *curve, Percentile::p50);
    }
    if (curve->knee_per_s)
      charts[0].events.push_back(
          {*curve->knee_per_s, searches.size() > 1 ? "knee of " + run.name : "knee", Tone::warning});
  }
  const auto target =
      charts.empty() ? std::nullopt : search::metric::kMaxP99.number(searches.front().result->metrics);
  if (target)
    charts[0].levels.push_back({*target, "target " + format_figure(target, Unit::seconds), Tone::bad});
  return charts;
}

std::vector<Chart> sweep_charts(const Sweep& sweep) {
  std::vector<Chart> charts;
  for (const Metric& metric : sweep.metrics) {
    const Metric& headline = sweep.metrics.front();
    const bool is_second_rate = charts.size() == 1 && metric.role == Metric::Role::rate &&
                                headline.role == Metric::Role::rate &&
                                !move_together(sweep, headline, metric);
    if (charts.empty() || is_second_rate) charts.push_back(sweep_chart(sweep, metric));
  }
  return charts;
}

}  // namespace stoker::html
