#include "reporting/compare/output.h"

#include <fmt/core.h>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/compare/curves.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/text/figures.h"

namespace stoker::compare {
namespace {

constexpr size_t kMostDifferencesPrinted = 20;

std::string ratio_digits(double value) {
  return value >= 0.1 && value < 10 ? fmt::format("{:.2f}", value) : format_number(value);
}

Json row_json(const Comparison& comparison, const Match& match, const Row& row) {
  const RunIdentity& run = match.base.back()->run;
  return {{"workload", run.workload},
          {"model", run.model},
          {"action", run.action},
          {"title", match.title},
          {"metric", row.metric.key},
          {"system", comparison.sides[match.side].name},
          {"base_system", comparison.sides[0].name},
          {"value", row.other.centre()},
          {"base_value", row.base.centre()},
          {"runs", row.other.runs.size()},
          {"base_runs", row.base.runs.size()},
          {"higher_is_better", higher_is_better(row.metric)},
          {"ratio", row.ratio.value},
          {"low", row.ratio.low},
          {"high", row.ratio.high},
          {"outcome", name_of(row.outcome)},
          {"reason", text_or_null(row.reason)},
          {"runs_needed", row.ratio.runs_needed},
          {"note", text_or_null(row.note)},
          {"lower_bound", row.other.lower_bound},
          {"base_lower_bound", row.base.lower_bound},
          {"load_difference", row.reason == "load_differs" ? Json(summarize(match.loads.all)) : Json()},
          {"method_change", text_or_null(row.method_change)}};
}

/// One table over all workloads. A workload's title stands in a line of its own above its rows.
Table rows_table(const Comparison& comparison, size_t side) {
  Table table{.header = {"Workload and metric", comparison.sides[0].name, comparison.sides[side].name,
                         "Ratio", "Interval", "Outcome", "Note"}};
  for (const Match& match : comparison.matches) {
    if (match.side != side) continue;
    table.add(
        {match.title, plural(match.base.size(), "run"), plural(match.other.size(), "run"), "", "", "", ""});
    for (const Row& row : match.rows) {
      table.add({"  " + shown_label(row.metric), row.base_text, row.other_text, format_ratio(row),
                 format_interval(row), name_of(row.outcome), row.note});
    }
  }
  return table;
}

/// "under unlike loads. clients: 1 → 4", of a match whose tunables differ.
std::string setup_clause(const Match& match) {
  if (match.loads.bear_on(Metric::Role::rate)) return "under unlike loads. " + summarize(match.loads.all);
  return "tuned differently. " + summarize(match.tunables);
}

std::vector<std::string> tunable_lines(const Comparison& comparison, size_t side) {
  std::vector<std::string> lines;
  for (const Match& match : comparison.matches) {
    if (match.side != side || match.tunables.empty()) continue;
    lines.push_back(fmt::format("{} was {}", match.title, setup_clause(match)));
  }
  return lines;
}

Tables curve_tables(const Comparison& comparison, size_t side) {
  Tables tables;
  for (const Match& match : comparison.matches) {
    if (match.side != side) continue;
    for (Table& table : overlay_tables(comparison, match)) tables.push_back(std::move(table));
  }
  return tables;
}

std::string terminal_list(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += wrap("  - ", printable(line));
  return text;
}

std::string markdown_list(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += "- " + escape_markdown(line) + "\n";
  return text.empty() ? text : text + "\n";
}

}  // namespace

std::string format_ratio(const Row& row) {
  if (!row.ratio.value) return "-";
  if (row.base.lower_bound == row.other.lower_bound) return ratio_digits(*row.ratio.value);
  return (row.other.lower_bound ? "≥ " : "≤ ") + ratio_digits(*row.ratio.value);
}

std::string format_interval(const Row& row) {
  if (!row.ratio.low) return row.ratio.high ? "at most " + ratio_digits(*row.ratio.high) : "-";
  if (!row.ratio.high) return "at least " + ratio_digits(*row.ratio.low);
  if (*row.ratio.high > 1e4 * *row.ratio.low) return "very wide";
  return ratio_digits(*row.ratio.low) + " to " + ratio_digits(*row.ratio.high);
}

std::string describe_match(const Match& match) {
  return fmt::format("{} and {}{}", plural(match.base.size(), "run"), plural(match.other.size(), "run"),
                     match.tunables.empty() ? "" : ", " + setup_clause(match));
}

Table differences_table(const Comparison& comparison, size_t side) {
  Table table{.header = {"What differs", comparison.sides[0].name, comparison.sides[side].name}};
  for (const Difference& difference : comparison.differences[side]) {
    table.add({difference.what, difference.before.value_or("none"), difference.after.value_or("none")});
  }
  return table;
}

std::vector<std::string> omission_lines(const Comparison& comparison) {
  std::vector<std::string> lines;
  lines.reserve(comparison.omissions.size());
  for (const Omission& omission : comparison.omissions) {
    lines.push_back(omission.text());
  }
  return lines;
}

Json comparison_json(const Comparison& comparison) {
  Json systems = Json::array();
  for (size_t i = 0; i < comparison.sides.size(); ++i) {
    const Side& side = comparison.sides[i];
    systems.push_back({{"name", side.name},
                       {"folder", side.folder},
                       {"price", side.price},
                       {"description", side.system ? system_summary(*side.system) : Json()},
                       {"differences", comparison.differences[i]}});
  }
  Json rows = Json::array();
  for (const Match& match : comparison.matches) {
    for (const Row& row : match.rows) rows.push_back(row_json(comparison, match, row));
  }
  return {{"headline", comparison.headline},
          {"systems", systems},
          {"rows", rows},
          {"curves", overlays_json(comparison)},
          {"not_compared", comparison.omissions},
          {"advice", comparison.advice}};
}

std::string comparison_text(const Comparison& comparison) {
  std::string text = wrap("", printable(comparison.headline));
  for (size_t side = 1; side < comparison.sides.size(); ++side) {
    const Table rows = rows_table(comparison, side);
    if (rows.rows.empty()) continue;
    text += "\n" + rows.terminal() + terminal_list(tunable_lines(comparison, side));
    if (const Tables curves = curve_tables(comparison, side); !curves.empty())
      text += "\n" + terminal_text(curves);
    Table differences = differences_table(comparison, side);
    if (const size_t all = differences.rows.size(); all > kMostDifferencesPrinted) {
      differences.rows.resize(kMostDifferencesPrinted);
      differences.add(
          {fmt::format("and {} more, which --html and --json list", all - kMostDifferencesPrinted), "", ""});
    }
    text += "\n" + (differences.rows.empty() ? "  No recorded hardware or software differs.\n"
                                             : differences.terminal());
  }
  if (!comparison.matches.empty()) text += "\n" + wrap("  ", kHowToRead);
  if (!comparison.omissions.empty()) text += "\nNot compared\n" + terminal_list(omission_lines(comparison));
  if (!comparison.advice.empty())
    text += "\nWhich system suits which job\n" + terminal_list(comparison.advice);
  return text;
}

std::string comparison_markdown(const Comparison& comparison) {
  std::string text = "# Stoker comparison\n\n" + escape_markdown(comparison.headline) + "\n\n";
  for (size_t side = 1; side < comparison.sides.size(); ++side) {
    const Table rows = rows_table(comparison, side);
    if (rows.rows.empty()) continue;
    text += rows.markdown() + "\n" + markdown_list(tunable_lines(comparison, side));
    for (const Table& table : curve_tables(comparison, side))
      text += escape_markdown(table.caption) + "\n\n" + table.markdown() + "\n" + markdown_list(table.notes);
    if (!comparison.differences[side].empty()) text += differences_table(comparison, side).markdown() + "\n";
  }
  if (!comparison.matches.empty()) text += std::string(kHowToRead) + "\n\n";
  if (!comparison.omissions.empty())
    text += "## Not compared\n\n" + markdown_list(omission_lines(comparison));
  if (!comparison.advice.empty())
    text += "## Which system suits which job\n\n" + markdown_list(comparison.advice);
  return text;
}

std::string comparison_csv(const Comparison& comparison) {
  Table table;
  for (const Match& match : comparison.matches) {
    for (const Row& row : match.rows) {
      const Json fields = row_json(comparison, match, row);
      table.header.clear();
      table.add({});
      for (const auto& [key, value] : fields.items()) {
        table.header.push_back(key);
        table.rows.back().push_back(exact_text(value));
      }
    }
  }
  return table.csv();
}

}  // namespace stoker::compare
