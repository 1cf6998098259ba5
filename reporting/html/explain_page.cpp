#include "reporting/html/explain_page.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "reporting/explain/output.h"
#include "reporting/html/opening.h"
#include "reporting/html/run_charts.h"
#include "reporting/html/stack_charts.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/merged.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/stall_charge.h"
#include "reporting/text/sentences.h"

namespace stoker::html {
namespace {

double bytes_moved_in(const Interval& at, double seconds) {
  return static_cast<double>(at.read_bytes + at.write_bytes) / seconds;
}

double tail_in(const Interval& at, double /*seconds*/) {
  return at.latency.count() == 0 ? NAN : at.latency.quantile_s(0.99);
}

/// One side's lines, on charts that the other side's are added to.
void draw_side(const std::string& name, const Evidence& evidence, std::vector<Chart>& charts) {
  // A fingerprint's runs last two seconds.
  constexpr size_t kLeastPoints = 2;
  constexpr size_t kFewPoints = 20;
  const Series series = evidence.series();
  const auto line = [&](double (*figure)(const Interval&, double)) {
    const std::vector<Point> points = over_time(series, end_of_phases(evidence), figure, kLeastPoints);
    return Line{name, points,
                points.size() < kFewPoints ? Line::Style::dotted_at_points : Line::Style::plain};
  };
  charts[0].lines.push_back(line(bytes_moved_in));
  charts[1].lines.push_back(line(tail_in));
  charts[2].lines.push_back(tail_line(name, all_requests(series)));
}

/// The stack and the probes: each chart of the bad run, with the same lines of the good one dashed.
std::vector<Chart> overlaid_stack(const Evidence& good, const Evidence& bad) {
  constexpr size_t kMostLinesASide = 3;
  const std::vector<Chart> usual = charts_under_run(good);
  std::vector<Chart> charts = charts_under_run(bad);
  for (Chart& chart : charts) {
    const auto twin = std::ranges::find(usual, chart.title, &Chart::title);
    const std::vector<Line> own = std::exchange(chart.lines, {});
    for (size_t i = 0; i < std::min(own.size(), kMostLinesASide); ++i) {
      const std::string name = own.size() > 1 ? ": " + own[i].name : "";
      for (const Line& line : twin == usual.end() ? std::vector<Line>() : twin->lines) {
        if (line.name == own[i].name)
          chart.lines.push_back({"Good" + name, line.points, Line::Style::dashed});
      }
      chart.lines.push_back({"Bad" + name, own[i].points});
    }
  }
  return charts;
}

void add_overlay(Page& page, const explain::Pair& pair, bool with_stack) {
  const std::optional<Evidence> good = evidence_of(*pair.good.back());
  const std::optional<Evidence> bad = evidence_of(*pair.bad.back());
  const std::string title = stoker::plain_title(*pair.bad.back());
  if (!good || !bad || good->ranks.empty() || bad->ranks.empty())
    return page.small_print("There is no timeline of " + title + ", since a run's evidence is gone.");
  const Axis time{"Time", Unit::seconds};
  std::vector<Chart> charts = {
      {.title = "Rate over time", .x = time, .y = {"Reads and writes", Unit::bytes_per_s}},
      {.title = "P99 over time", .x = time, .y = {"P99 latency", Unit::seconds}},
      tail_chart({})};
  draw_side("Good", *good, charts);
  draw_side("Bad", *bad, charts);
  for (const Stall& stall :
       std::ranges::max_element(bad->ranks, {}, &RankEvidence::longest_stall_s)->stalls) {
    if (stall.length_s >= kNotableStallS)
      charts[0].bands.push_back({stall.start_s, stall.start_s + stall.length_s, "stall", Tone::bad});
  }
  if (with_stack) std::ranges::move(overlaid_stack(*good, *bad), std::back_inserter(charts));
  if (std::ranges::any_of(charts, has_points)) page.heading(title);
  page.charts(charts);
}

void add_figures(Page& page, const explain::Explanation& explanation) {
  for (const Table& table : {fingerprint_table(explanation), moved_table(explanation)}) {
    if (!table.rows.empty()) page.table(table);
  }
}

}  // namespace

void add_evidence_of(Page& page, const explain::Explanation& explanation) {
  if (explanation.pairs.empty()) return;
  page.heading("Against the usual night");
  page.small_print(runs_line(explanation));
  add_figures(page, explanation);
  add_overlay(page, explanation.pairs.front(), true);
}

std::string explain_page(const explain::Explanation& explanation) {
  const Tone tone = explanation.cause == explain::Cause::none      ? Tone::good
                    : explanation.cause == explain::Cause::unclear ? Tone::warning
                                                                   : Tone::bad;
  Page page("Why was the bad run slower than the good one?", name_of(explanation.cause), tone,
            without_flag_advice(explanation.sentence), runs_line(explanation));
  if (!names_a_flag(explanation.next)) page.notice(explanation.next, Tone::neutral);
  std::vector<const Result*> runs;
  runs.reserve(explanation.pairs.size());
  for (const explain::Pair& pair : explanation.pairs) runs.push_back(pair.bad.back());
  if (std::ranges::any_of(runs, [](const Result* run) { return is_reduced(*run); }))
    page.notice("Some of these runs are scaled down, so their times are not those of a real job.",
                Tone::warning);
  Panel rig = rig_panel(runs);
  rig.heading = "What the bad run ran on";
  page.panels(
      {rig,
       {"What was assumed", {{"Like with like", "Only runs with the same settings are compared."}}},
       sources_panel({.measured = "Each figure, as the median of its side's runs. The cause is inferred "
                                  "from which of them moved."})});
  add_figures(page, explanation);
  page.list(explanation.notes);
  if (!explanation.rig.empty()) page.table(rig_table(explanation));
  if (!explanation.pairs.empty())
    page.section("Timelines", "The newest good run and the bad one, from their starts");
  for (const explain::Pair& pair : explanation.pairs)
    add_overlay(page, pair, &pair == &explanation.pairs.front());
  return page.finish();
}

}  // namespace stoker::html
