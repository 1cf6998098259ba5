#include "reporting/html/compare_page.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/record/common_findings.h"
#include "reporting/compare/curves.h"
#include "reporting/compare/output.h"
#include "reporting/html/opening.h"
#include "reporting/html/page.h"
#include "reporting/html/pages.h"
#include "reporting/html/run_charts.h"
#include "reporting/metrics/merged.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/text/sentences.h"

namespace stoker::html {
namespace {

using compare::Comparison;
using compare::Match;

std::string title_of_match(const Match& match) { return plain_title(*match.base.back(), match.title); }

/// One scale for the whole page, so that the rows' pictures can be read against each other.
double ratio_reach(const Comparison& comparison) {
  double reach = 1.2;
  for (const Match& match : comparison.matches) {
    for (const compare::Row& row : match.rows) {
      const double value = row.ratio.value.value_or(1);
      if (value > 0) reach = std::max({reach, value * 1.1, 1.1 / value});
    }
  }
  return std::min(reach, 4.0);
}

std::vector<Cell> ratio_cells(const compare::Row& row, double reach) {
  const Tone tone = row.outcome == compare::Outcome::better  ? Tone::good
                    : row.outcome == compare::Outcome::worse ? Tone::bad
                                                             : Tone::neutral;
  compare::Ratio ratio = row.ratio;
  // An interval with no end on one side runs to the edge of the picture.
  if (ratio.low && !ratio.high) ratio.high = reach;
  if (ratio.high && !ratio.low) ratio.low = 1 / reach;
  return {Cell::text(shown_label(row.metric)),
          Cell::figure(row.base_text),
          Cell::figure(row.other_text),
          Cell::figure(format_ratio(row)),
          Cell::picture(ratio.value ? draw_ratio(*ratio.value, ratio.low, ratio.high, reach, tone) : ""),
          Cell::figure(format_interval(row)),
          Cell::badge(name_of(row.outcome), tone),
          Cell::text("", without_flag_advice(row.note))};
}

/// The newest runs of the two systems, laid over each other.
std::vector<Chart> match_charts(const Comparison& comparison, const Match& match) {
  const std::vector<NamedRun> newest = {{comparison.sides[0].name, match.base.back()},
                                        {comparison.sides[match.side].name, match.other.back()}};
  if (match.base.back()->run.action == Action::search) return search_charts(newest);
  Chart rates{
      .title = "Rate over time", .x = {"Time", Unit::seconds}, .y = {"Reads and writes", Unit::bytes_per_s}};
  std::vector<Line> tails;
  for (const NamedRun& run : newest) {
    const std::optional<Evidence> evidence = evidence_of(*run.result);
    if (!evidence) return {trade_off_chart(newest)};
    const Series series = evidence->series();
    const auto moved = [](const Interval& at, double seconds) {
      return static_cast<double>(at.read_bytes + at.write_bytes) / seconds;
    };
    rates.lines.push_back({run.name, over_time(series, end_of_phases(*evidence), moved)});
    tails.push_back(tail_line(run.name, all_requests(series)));
  }
  if (rates.lines[0].points.empty() || rates.lines[1].points.empty()) rates.lines.clear();
  return {trade_off_chart(newest), rates, tail_chart(std::move(tails))};
}

void add_side(Page& page, const Comparison& comparison, size_t side) {
  const std::string& base = comparison.sides[0].name;
  const std::string& other = comparison.sides[side].name;
  const double reach = ratio_reach(comparison);
  std::vector<std::vector<Cell>> rows;
  for (const Match& match : comparison.matches) {
    if (match.side != side) continue;
    rows.push_back({Cell::text(title_of_match(match), describe_match(match))});
    for (const compare::Row& row : match.rows) rows.push_back(ratio_cells(row, reach));
  }
  if (rows.empty()) return;
  page.section(fmt::format("{} against {}", other, base), compare::kHowToRead);
  page.table({"Metric", base, other, "Ratio", "", "Interval", "Outcome", ""}, rows);
  for (const Match& match : comparison.matches) {
    if (match.side != side) continue;
    const std::vector<Chart> charts = match_charts(comparison, match);
    if (std::any_of(charts.begin(), charts.end(), has_points))
      page.heading(title_of_match(match) + ", the newest runs");
    page.charts(charts);
    for (const Table& table : overlay_tables(comparison, match)) page.table(table);
  }
  page.heading("Hardware, software and fill level");
  if (comparison.differences[side].empty()) page.paragraph("Nothing that is recorded differs.");
  page.table(differences_table(comparison, side));
}

std::vector<Panel> comparison_panels(const Comparison& comparison) {
  std::vector<Panel> panels;
  Answer sources = {.measured = "Each figure, and each ratio with its interval."};
  for (size_t side = 0; side < comparison.sides.size(); ++side) {
    std::vector<const Result*> runs;
    for (const Match& match : comparison.matches) {
      if (side == 0 || match.side == side) runs.push_back((side == 0 ? match.base : match.other).back());
      if (std::ranges::any_of(match.rows, is_projected, &compare::Row::metric))
        sources.projected = "The times of scaled-down runs, where they say so.";
    }
    panels.push_back(rig_panel(runs, comparison.sides[side].system));
    panels.back().heading = fmt::format("What {} ran on", comparison.sides[side].name);
  }
  panels.push_back(
      {"What was assumed",
       {{"Like with like", "Only runs with the same settings are compared."},
        {"Ahead means", "By enough to matter, and by more than the runs vary, with 95% confidence."}}});
  panels.push_back(sources_panel(sources));
  return panels;
}

}  // namespace

Decision decision_of(const Comparison& comparison) {
  std::vector<std::string> names;
  names.reserve(comparison.sides.size());
  for (const compare::Side& side : comparison.sides) names.push_back(side.name);
  Decision decision = {names.size() == 2
                           ? fmt::format("Which is the better storage, {} or {}?", names[0], names[1])
                           : fmt::format("How do {} compare?", and_list(names)),
                       comparison.headline, comparison.advice};
  std::vector<const Match*> matches;
  size_t scaled = 0;
  bool unproven = false;
  for (const Match& match : comparison.matches) {
    matches.push_back(&match);
    scaled += is_reduced(*match.base.back()) ? 1 : 0;
    for (const Result* run : {match.base.back(), match.other.back()})
      unproven = unproven || has_finding(run->findings, kCacheUnknown);
  }
  // One title may begin another.
  std::ranges::sort(matches, std::greater(), [](const Match* match) { return match->title.size(); });
  for (const Match* match : matches) {
    const std::string plain = within_sentence(title_of_match(*match));
    for (std::string& reason : decision.reasons) reason = replace_all(reason, match->title, plain);
  }
  if (scaled > 0) {
    decision.answer += scaled == matches.size()
                           ? " That rests on scaled-down runs, and may not hold at full size."
                           : " That rests in part on scaled-down runs.";
  }
  if (unproven)
    decision.reasons.emplace_back("For some runs, no counter proves that the reads came from storage.");
  return decision;
}

void add_reasons(Page& page, const Decision& decision) {
  if (!decision.reasons.empty()) page.heading("The reasons");
  page.list(decision.reasons);
}

std::string compare_page(const Comparison& comparison) {
  std::vector<std::string> folders;
  folders.reserve(comparison.sides.size());
  for (const compare::Side& side : comparison.sides) folders.push_back(side.folder);
  const bool clear =
      std::any_of(comparison.matches.begin(), comparison.matches.end(), [](const Match& match) {
        return std::any_of(match.rows.begin(), match.rows.end(),
                           [](const compare::Row& row) { return row.outcome != compare::Outcome::unclear; });
      });
  const bool empty = comparison.matches.empty();
  const Decision decision = decision_of(comparison);
  const bool whole = std::ranges::none_of(comparison.matches,
                                          [](const Match& match) { return is_reduced(*match.base.back()); });
  Page page(decision.question,
            empty   ? "not comparable"
            : clear ? "compared"
                    : "unclear",
            empty            ? Tone::warning
            : clear && whole ? Tone::good
                             : Tone::neutral,
            decision.answer, "From " + join(folders, ", "));
  add_reasons(page, decision);
  if (!empty) page.panels(comparison_panels(comparison));
  for (size_t side = 1; side < comparison.sides.size(); ++side) add_side(page, comparison, side);
  if (!comparison.omissions.empty()) page.section("Not compared");
  page.list(omission_lines(comparison));
  return page.finish();
}

}  // namespace stoker::html
