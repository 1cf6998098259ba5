#include "reporting/html/stack_charts.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "engine/base/error.h"
#include "engine/base/units.h"
#include "engine/record/telemetry.h"
#include "reporting/html/run_charts.h"
#include "reporting/metrics/mix_score.h"

namespace stoker::html {
namespace {

struct GaugeChart {
  const char* title;
  std::vector<Gauge> gauges;  ///< of one unit. A lone one is drawn with its parts.
};

const std::vector<GaugeChart>& gauge_charts() {
  using enum Gauge;
  static const std::vector<GaugeChart> charts = {
      {"Traffic at the device", {device_read_bytes, device_write_bytes, other_read_bytes, other_write_bytes}},
      {"Device requests", {device_iops}},
      {"Device queue", {device_queue}},
      {"Device service time", {device_service_time}},
      {"Device request size", {device_request_bytes}},
      {"Device flush time", {device_flush_time}},
      {"NFS round trip", {nfs_round_trip}},
      {"Errors and retransmits", {nfs_retransmits, network_errors, tcp_retransmits}},
      {"The client", {cpu_busy, cpu_steal, cpu_pressure, io_pressure, memory_pressure}},
      {"Drive temperature, °C", {drive_temperature}}};
  return charts;
}

Axis axis_for(Gauge gauge, const char* label) {
  switch (about(gauge).unit) {
    case GaugeUnit::bytes_per_s:
      return {"Rate", Unit::bytes_per_s};
    case GaugeUnit::per_s:
      return {"Count", Unit::per_second};
    case GaugeUnit::bytes:
      return {"Size", Unit::bytes};
    case GaugeUnit::seconds:
      return {"Mean time", Unit::seconds};
    case GaugeUnit::share:
      return {"Share of the time", Unit::percent};
    default:
      return {label, Unit::count};
  }
}

/// In few enough points to draw. With several records, each point is the highest of them.
Line gauge_line(std::string name, const std::vector<Telemetry>& records, Gauge gauge,
                const std::string& subject, double end_s) {
  constexpr size_t kLeastPoints = 3;
  constexpr double kMostPoints = 300;
  double step_s = std::max(1.0, std::ceil(std::min(end_s, 1e9) / kMostPoints));
  for (const Telemetry& record : records)
    step_s = static_cast<double>(round_up(static_cast<uint64_t>(step_s), record.interval_s));
  const double scale = about(gauge).unit == GaugeUnit::share ? 100 : 1;
  Line line{.name = std::move(name)};
  for (int step = 0; step <= kMostPoints && (step + 0.5) * step_s <= end_s; ++step) {
    double highest = NAN;
    for (const Telemetry& record : records)
      highest =
          std::fmax(highest, record.mean(gauge, subject, step * step_s, (step + 1) * step_s).value_or(NAN));
    line.points.push_back({(step + 0.5) * step_s, scale * highest});
  }
  if (line.points.size() < kLeastPoints) line.points.clear();
  return line;
}

/// One for each host. In a mix, that of the workload which ran there longest stands for all.
std::vector<Telemetry> records_of_hosts(const Evidence& evidence) {
  std::map<std::string, Telemetry> by_host;
  const auto add = [&by_host](const Evidence& run, double start_s) {
    for (const RankEvidence& rank : run.ranks) {
      if (!rank.telemetry.is_null() && !by_host.contains(rank.host.name))
        by_host[rank.host.name].append(telemetry_of(rank), start_s);
    }
  };
  add(evidence, 0);
  if (evidence.run.workload == mix::kWorkloadName) {
    std::vector<mix::MemberRecord> members = mix::record_of(evidence).members;
    std::ranges::stable_sort(members, std::greater(), &mix::MemberRecord::duration_s);
    for (const mix::MemberRecord& member : members) {
      if (member.together) add(*member.together, member.start_s);
    }
  }
  std::vector<Telemetry> records;
  records.reserve(by_host.size());
  for (auto& [host, record] : by_host) records.push_back(std::move(record));
  return records;
}

std::vector<Chart> stack_charts(const Evidence& evidence) {
  constexpr size_t kMostLines = 6;
  const std::vector<Telemetry> records = records_of_hosts(evidence);
  std::vector<Chart> charts;
  for (const GaugeChart& wanted : gauge_charts()) {
    Chart chart{.title = wanted.title,
                .caption = records.size() > 1 ? "Each point is that of the host where it was highest." : "",
                .x = {"Time", Unit::seconds},
                .y = axis_for(wanted.gauges[0], wanted.title)};
    const auto add = [&](std::string name, Gauge gauge, const std::string& subject) {
      if (chart.lines.size() == kMostLines) return;
      Line line = gauge_line(std::move(name), records, gauge, subject, end_of_phases(evidence));
      if (std::ranges::any_of(line.points, [](const Point& point) { return point.y > 0; }))
        chart.lines.push_back(std::move(line));
    };
    for (const Gauge gauge : wanted.gauges) add(std::string(about(gauge).label), gauge, "");
    // Each host has names of its own for its drives.
    for (size_t i = 0; wanted.gauges.size() == 1 && records.size() == 1 && i < records[0].series.size();
         ++i) {
      const GaugeSeries& part = records[0].series[i];
      if (part.gauge == wanted.gauges[0] && !part.subject.empty())
        add(part.subject, part.gauge, part.subject);
    }
    if (chart.lines.size() == 1 && wanted.gauges.size() > 1) chart.y.label = chart.lines[0].name;
    charts.push_back(std::move(chart));
  }
  return charts;
}

std::vector<Chart> probe_charts(const Evidence& evidence) {
  const std::vector<Telemetry> records = {probes_of(evidence)};
  std::vector<Chart> charts;
  for (const GaugeSeries& probe : records[0].series) {
    charts.push_back({.title = "Probe " + probe.subject,
                      .x = {"Time", Unit::seconds},
                      .y = {probe.subject, Unit::count, Axis::Scale::fitted},
                      .lines = {gauge_line(probe.subject, records, Gauge::probe, probe.subject,
                                           end_of_phases(evidence))}});
  }
  return charts;
}

}  // namespace

std::vector<Chart> charts_under_run(const Evidence& evidence) {
  std::vector<Chart> charts = probe_charts(evidence);
  try {
    for (Chart& chart : stack_charts(evidence)) charts.push_back(std::move(chart));
  } catch (const Refusal&) {
    // The mix's own section says why its record cannot be read.
  }
  return charts;
}

void add_stack_charts(Page& page, const Evidence& evidence) {
  std::vector<Chart> charts = charts_under_run(evidence);
  if (std::ranges::none_of(charts, has_points)) return;
  page.heading("Under the run");
  page.charts(std::move(charts));
}

}  // namespace stoker::html
