#include <algorithm>

#include "reporting/html/explain_page.h"
#include "reporting/html/page.h"
#include "reporting/html/pages.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/regress/output.h"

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
  if (line.points.size() > 1) chart.lines.push_back(std::move(line));
  if (tolerated.low.size() > 1) chart.ribbons.push_back(std::move(tolerated));
  if (row.detection.baseline) chart.levels.push_back({*row.detection.baseline, "baseline"});
  return chart;
}

void add_case(Page& page, const regress::Case& one) {
  const Tone tone = status_tone(one.status);
  page.section(one.title,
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

}  // namespace

std::string regress_page(const regress::Judgement& judgement) {
  Page page("Stoker nightly check", status_words(judgement.status), status_tone(judgement.status),
            judgement.headline, "Judged on " + short_time(judgement.time) + ". " + regress::kHowToRead);
  page.paragraph(next_step(judgement));
  std::vector<std::vector<Cell>> overview;
  overview.reserve(judgement.cases.size());
  for (const regress::Case& one : judgement.cases) {
    overview.push_back({Cell::text(one.title, one.system()), Cell::text(one.message),
                        Cell::badge(status_words(one.status), status_tone(one.status))});
  }
  if (overview.size() > 1) page.table({"Workload", "", "Status"}, overview);
  for (const regress::Case& one : judgement.cases) add_case(page, one);
  if (!judgement.notes.empty()) page.section("Notes");
  for (const Finding& note : judgement.notes) page.notice(note.message, Tone::neutral);
  return page.finish();
}

}  // namespace stoker::html
