#include "reporting/html/mix_section.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/units.h"
#include "reporting/metrics/mix/track.h"
#include "reporting/metrics/mix_metrics.h"
#include "reporting/metrics/mix_score.h"
#include "reporting/metrics/promises.h"
#include "reporting/metrics/stall_charge.h"

namespace stoker::html {
namespace {

/// `figure` gets a stretch's figures and its length, and returns nothing for a gap.
template <typename Figure>
std::vector<Point> along(const mix::Track& track, const Figure& figure) {
  constexpr size_t kMostPoints = 400;
  const auto& slots = track.slots();
  const size_t stride = divide_up(slots.size(), kMostPoints);
  std::vector<Point> points;
  for (size_t first = 0; first < slots.size(); first += stride) {
    const mix::Span span = {slots[first].span.from_s,
                            slots[std::min(first + stride, slots.size()) - 1].span.to_s};
    const std::optional<double> value = figure(track.figures_in({span}), span.length_s());
    points.push_back({(span.from_s + span.to_s) / 2, value.value_or(NAN)});
  }
  return points;
}

std::vector<Mark> event_marks(const mix::Record& record) {
  std::vector<Mark> marks;
  for (const mix::EventRecord& event : record.events) {
    const std::string unnamed = event.round > 1 ? fmt::format("round {}", event.round) : "command";
    marks.push_back({event.at_s, event.phase.empty() ? unnamed : event.phase,
                     event.run.command.empty() ? Tone::neutral : Tone::warning});
  }
  for (const mix::EventRecord& event : record.events) {
    const double undone_s = event.undo.started_s.value_or(record.duration_s);
    if (undone_s < record.duration_s) marks.push_back({undone_s, "undo", Tone::good});
  }
  std::ranges::stable_sort(marks, {}, &Mark::at);
  return marks;
}

Chart empty_lane(const mix::Record& record, std::string title, Axis y) {
  return {.title = std::move(title),
          .x = {"Time", Unit::seconds},
          .y = std::move(y),
          .events = event_marks(record),
          .x_reaches = record.duration_s,
          .wide = true};
}

Chart all_workloads_lane(const mix::Record& record, const std::vector<mix::Track>& tracks) {
  Chart chart = empty_lane(record, "Timeline", {"Bandwidth", Unit::bytes_per_s});
  const auto moved = [](const mix::Figures& figures, double seconds) {
    return ratio(static_cast<double>(figures.seen.read_bytes + figures.seen.write_bytes), seconds);
  };
  mix::Spans stalls;
  mix::Spans errors;
  for (size_t i = 0; i < tracks.size(); ++i) {
    chart.lines.push_back({record.members[i].name, along(tracks[i], moved), Line::Style::filled});
    errors.insert(errors.end(), tracks[i].error_spells().begin(), tracks[i].error_spells().end());
    for (const Stall& stall : tracks[i].stalls()) {
      if (stall.length_s >= kNotableStallS) stalls.push_back(mix::span_of(stall));
    }
  }
  stalls.insert(stalls.end(), errors.begin(), errors.end());
  for (const mix::Span& span : mix::joined(stalls)) {
    const bool failed = std::ranges::any_of(
        errors, [&](const mix::Span& spell) { return spell.within(span).length_s() > 0; });
    chart.bands.push_back({span.from_s, span.to_s, failed ? "errors" : "stall", Tone::bad});
  }
  return chart;
}

/// The figure that the workload is judged by, its limits, and where any of its SLOs was missed.
Chart workload_lane(const mix::Record& record, const mix::MemberRecord& member, const mix::Track& track,
                    const Json& metrics) {
  using Measure = mix::Slo::Measure;
  const std::string workload = mix::member_metric::kWorkload.text(metrics);
  const MixReport& report = mix_report_of(workload);
  const mix::Slo shown = {.metric = report.accelerator_time != nullptr ? Measure::au
                                    : report.comes_in_bursts           ? Measure::bandwidth
                                                                       : Measure::latency,
                          .share = 0.99};
  const bool is_latency = shown.metric == Measure::latency;
  const std::string label = is_latency ? "P99" : shown.metric == Measure::au ? "AU" : "Bandwidth in a burst";
  Chart chart =
      empty_lane(record, member.name,
                 {label, shown.unit(), is_latency ? Axis::Scale::logarithmic : Axis::Scale::from_zero});
  chart.lines = {
      {label, along(track, [&](const mix::Figures& figures, double) { return shown.figure_of(figures); })}};
  const Metric p99 = mix::stretch::kLatency.at(Percentile::p99);
  const Metric& figure = is_latency                    ? p99
                         : shown.metric == Measure::au ? mix::stretch::kAu
                                                       : mix::stretch::kRate;
  if (const auto alone = figure.number(mix::member_metric::kAlone.in(metrics)))
    chart.lines.push_back(
        {"alone", {{track.span().from_s, *alone}, {track.span().to_s, *alone}}, Line::Style::dashed});
  for (const mix::Slo& slo : mix::slos_of(member, workload)) {
    if (slo.metric == shown.metric && (!is_latency || slo.share == shown.share))
      chart.levels.push_back({slo.limit, slo.text});
  }
  const auto shade = [&](const Json& listed, const char* what, Tone tone) {
    mix::Spans spans;
    for (const Json& span : listed)
      spans.push_back({lookup_number(span, "from_s").value_or(0), lookup_number(span, "to_s").value_or(0)});
    for (const mix::Span& span : mix::joined(spans))
      chart.bands.push_back({span.from_s, span.to_s, what, tone});
  };
  Json missed = Json::array();
  for (const Json& verdict : mix::member_metric::kSlos.in(metrics)) {
    for (const Json& span : lookup(verdict, "missed")) missed.push_back(span);
  }
  shade(mix::member_metric::kTrouble.in(metrics), "not healthy", Tone::warning);
  shade(missed, "SLO missed", Tone::bad);
  for (Mark& event : chart.events) event.label.clear();
  return chart;
}

std::vector<Chart> mix_lanes(const Result& run, const Evidence& evidence) {
  const mix::Record record = mix::record_of(evidence);
  std::vector<mix::Track> tracks;
  for (const mix::MemberRecord& member : record.members) {
    if (!member.together) return {};
    tracks.emplace_back(*member.together, mix::Span{member.start_s, member.end_s()});
  }
  std::vector<Chart> lanes = {all_workloads_lane(record, tracks)};
  for (size_t i = 0; i < tracks.size(); ++i) {
    const mix::MemberRecord& member = record.members[i];
    lanes.push_back(workload_lane(record, member, tracks[i],
                                  lookup(mix::metric::kWorkloads.in(run.metrics), member.name)));
  }
  return lanes;
}

}  // namespace

bool is_of_mix_phase(const Result& run, const Metric& metric) {
  const auto is_under = [&](const Metric& parent) {
    return metric.key.find("." + parent.key + ".") != std::string::npos;
  };
  return run.run.workload == mix::kWorkloadName &&
         (is_under(mix::member_metric::kPhases) || is_under(mix::member_metric::kRepeats));
}

void add_mix(Page& page, const Result& run, const std::optional<Evidence>& evidence) {
  if (run.verdict == Verdict::error) return;
  if (const std::string checked = describe_promises(run.metrics); !checked.empty())
    page.paragraph(checked + ".");
  try {
    if (evidence) page.charts(mix_lanes(run, *evidence));
  } catch (const Refusal& refusal) {
    page.small_print(fmt::format("There is no timeline: {}", refusal.what()));
  }
  const std::pair<const char*, Table> tables[] = {{"Phases", mix::phase_table(run)},
                                                  {"Repeated events", mix::repeat_table(run.metrics)},
                                                  {"SLOs", mix::slo_table(run.metrics)},
                                                  {"What sharing cost", mix::sharing_table(run)},
                                                  {"Commands", mix::event_table(run.metrics)}};
  for (const auto& [title, table] : tables) {
    if (table.rows.empty()) continue;
    page.heading(title);
    page.table(table);
  }
}

}  // namespace stoker::html
