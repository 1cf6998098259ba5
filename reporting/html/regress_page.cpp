#include <algorithm>
#include <cmath>

#include "reporting/html/explain_page.h"
#include "reporting/html/opening.h"
#include "reporting/html/page.h"
#include "reporting/html/pages.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/regress/output.h"
#include "reporting/text/sentences.h"

namespace stoker::html {
namespace {

using regress::Change;
using regress::Status;

constexpr size_t kMostNightsDrawn = 120;

Tone status_tone(Status status) {
  return status == Status::pass ? Tone::good : status == Status::regression ? Tone::bad : Tone::warning;
}

Tone reading_tone(const regress::Reading& reading) {
  return reading.regressed() ? Tone::bad : reading.change == Change::improvement ? Tone::good : Tone::neutral;
}

std::string title_of_case(const regress::Case& one) { return plain_title(one.history->newest(), one.title); }

Chart trend_chart(const regress::Row& row) {
  // The trend is drawn as it was measured and judged.
  const double scale = row.metric.scale;
  Chart chart{
      .title = row.metric.label + (scale < 1 ? fmt::format(", at {} of full size", format_scale(scale)) : ""),
      .x = {.scale = Axis::Scale::date},
      .y = {row.trend.higher_is_better ? "Higher is better" : "Lower is better", row.metric.unit,
            Axis::Scale::fitted}};
  Line line{.style = Line::Style::dotted_at_points};
  Ribbon tolerated{.name = "From the usual level to the alarm"};
  const size_t first = row.runs.size() - std::min(row.runs.size(), kMostNightsDrawn);
  for (size_t at = first; at < row.runs.size(); ++at) {
    const Point point{row.runs[at]->run.started, row.trend.values[at]};
    const regress::Reading& reading = row.detection.readings[at];
    line.points.push_back(point);
    if (reading_tone(reading) != Tone::neutral) chart.callouts.push_back({point, "", reading_tone(reading)});
    if (reading.noise && reading.expected && reading.limit) {
      tolerated.low.push_back({point.x, *reading.limit});
      tolerated.high.push_back({point.x, *reading.expected});
    }
    if (at == row.trend.accepted_from && row.trend.accepted_to > 0)
      chart.events.push_back({point.x, "baseline set"});
    if (at == row.detection.first_bad) chart.events.push_back({point.x, "first bad night", Tone::bad});
  }
  if (!chart.callouts.empty()) chart.caption = "A cross marks an alarm, and a ring an improvement.";
  if (line.points.size() > 1) chart.lines.push_back(std::move(line));
  if (tolerated.low.size() > 1) chart.ribbons.push_back(std::move(tolerated));
  if (row.detection.baseline) chart.levels.push_back({*row.detection.baseline, "baseline"});
  return chart;
}

void add_case(Page& page, const regress::Case& one) {
  const Tone tone = status_tone(one.status);
  page.section(title_of_case(one),
               "on " + one.system() + ", newest run " + short_time(one.history->newest().run.started),
               status_words(one.status), tone);
  for (const std::string& line : case_lines(one))
    page.notice(line, tone == Tone::good ? Tone::neutral : tone);
  const Table table = rows_table(one);
  std::vector<std::vector<Cell>> rows;
  std::vector<Chart> charts;
  for (size_t i = 0; i < one.rows.size(); ++i) {
    const std::vector<std::string>& words = table.rows[i];
    std::vector<Cell>& cells = rows.emplace_back(1, Cell::text(words.front()));
    for (size_t column = 1; column + 1 < words.size(); ++column) cells.push_back(Cell::figure(words[column]));
    cells.push_back(Cell::badge(outcome_of(one.rows[i]), reading_tone(one.rows[i].reading())));
    charts.push_back(trend_chart(one.rows[i]));
  }
  page.table(table.header, rows);
  page.charts(charts);
  if (one.explanation) add_evidence_of(page, *one.explanation);
}

/// The headline, and the figure that moved in the most urgent case.
std::string nightly_answer(const regress::Judgement& judgement) {
  if (judgement.cases.empty()) return judgement.headline;
  const regress::Case& one = judgement.cases.front();
  if (judgement.status == Status::cannot_judge)
    return judgement.headline + " " + without_flag_advice(one.message);
  for (const regress::Row& row : one.rows) {
    const std::optional<double> ratio = row.ratio();
    if (!row.reading().regressed() || !ratio) continue;
    const Result* first = row.first_bad();
    return fmt::format("{} For {}, the {} has {} by {:.1f}%{}.", judgement.headline,
                       within_sentence(title_of_case(one)), within_sentence(row.metric.label),
                       *ratio < 1 ? "fallen" : "risen", 100 * std::abs(*ratio - 1),
                       first != nullptr ? " since " + short_time(first->run.started) : "");
  }
  return judgement.headline;
}

std::vector<Panel> nightly_panels(const regress::Judgement& judgement) {
  std::vector<const Result*> runs;
  Answer sources = {.measured = "Each night's figures.",
                    .predicted = "The usual level and the noise, from the nights before."};
  for (const regress::Case& one : judgement.cases) {
    runs.push_back(&one.history->newest());
    if (std::ranges::any_of(one.rows, is_projected, &regress::Row::metric))
      sources.projected = "The times of scaled-down runs, where they say so.";
  }
  return {rig_panel(runs),
          {"What was assumed",
           {{"Like with like", "A run is held against earlier ones with the same settings."},
            {"The tables", regress::kHowToRead}}},
          sources_panel(sources)};
}

}  // namespace

std::string regress_page(const regress::Judgement& judgement) {
  Page page("Has the storage become slower?", status_words(judgement.status), status_tone(judgement.status),
            nightly_answer(judgement), "Nightly check, judged on " + short_time(judgement.time));
  if (!judgement.cases.empty()) {
    page.notice(next_step(judgement), Tone::neutral);
    page.panels(nightly_panels(judgement));
  }
  std::vector<std::vector<Cell>> overview;
  overview.reserve(judgement.cases.size());
  for (const regress::Case& one : judgement.cases) {
    overview.push_back({Cell::text(title_of_case(one), one.system()),
                        Cell::text(without_flag_advice(one.message)),
                        Cell::badge(status_words(one.status), status_tone(one.status))});
  }
  if (overview.size() > 1) page.table({"Workload", "", "Status"}, overview);
  for (const regress::Case& one : judgement.cases) add_case(page, one);
  if (!judgement.notes.empty()) page.section("Notes");
  for (const Finding& note : judgement.notes) page.notice(note.message, Tone::neutral);
  return page.finish();
}

}  // namespace stoker::html
