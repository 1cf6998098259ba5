// A report as CSV. A line stands alone in a spreadsheet, so it carries all that qualifies its figures.

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/reference_run.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/submission/load_figures.h"

namespace stoker {
namespace {

void add_efficiency_columns(Json& columns, const std::vector<Efficiency>& rates) {
  columns["Efficiency - Metric"] = rates.empty() ? Json() : Json(rates.front().metric.key);
  for (size_t i = 0; i < divisors().size(); ++i)
    columns[fmt::format("Efficiency - {}", divisors()[i].label)] =
        rates.empty() ? Json() : Json(rates.front().per[i]);
}

/// The first metric of each role, so that every workload fits the same columns.
void add_figure_columns(Json& columns, const LoadFigures& figures) {
  using enum Metric::Role;
  for (const auto& [role, name] :
       {std::pair{limit, "Limit"}, {rate, "Rate"}, {quality, "Quality"}, {latency, "Time"}}) {
    Json key;
    Json value;
    if (const auto metric = std::ranges::find(figures.tracked, role, &Metric::role);
        metric != figures.tracked.end()) {
      key = is_projected(*metric) ? fmt::format("{}, {}", metric->key, kProjected) : metric->key;
      value = shown_value(*metric, metric->number(figures.metrics));
    }
    columns[fmt::format("{} - Metric", name)] = key;
    columns[fmt::format("{} - Value", name)] = value;
  }
  // Every workload that reads or writes has these under the same keys.
  for (const Metric& metric :
       {Metric{"read_bytes_per_s", "Read (bytes/s)"}, Metric{"write_bytes_per_s", "Write (bytes/s)"}})
    columns[metric.label] = metric.in(figures.metrics);
  std::vector<std::string> all;
  for (const Metric& metric : figures.tracked)
    all.push_back(fmt::format("{}: {}", shown_label(metric), figure_label(figures, metric)));
  columns["Figures"] = join(all, "; ");
}

std::string notes_cell(const LoadFigures& figures) {
  const RunSet& set = figures.row->set;
  std::vector<std::string> notes = qualifying_sentences(figures.load);
  if (!set.note.empty()) notes.push_back(fmt::format("Not a whole result: {}.", set.note));
  notes.push_back(describe_shortfall(set.reported));
  for (const Result* run : set.reported) {
    for (const Finding& finding : run->findings) {
      const bool is_told = std::ranges::any_of(
          notes, [&](const std::string& note) { return note.ends_with(finding.message); });
      if (!is_told && (run == set.reported.back() || &finding == worst_finding(set.reported)))
        notes.push_back(finding.message);
    }
  }
  if (set.older_runs > 0) notes.push_back(fmt::format("It leaves out {}.", describe_older_runs(set)));
  std::erase(notes, "");
  return printable(replace_all(join(notes, " "), "\n", " "));
}

Json csv_columns(const LoadFigures& figures) {
  const ReportRow& row = *figures.row;
  const RunIdentity& run = row.set.identity();
  const bool whole = figures.part.empty();
  Json columns = shared_columns(run, row.system);
  // Grouped by this column, scaled figures must not fall in with whole ones.
  columns["Model"] =
      figures.fills_official_columns ? size_first(figures.load, model_label(run.model)) : load_label(figures);
  columns["Status"] = row_status(row.set);
  columns["Runs"] = row.set.reported.size();
  columns["Official"] =
      run.tool == kReferenceTool && !is_own_lone_summary(*row.set.runs.front()) ? Json() : Json("no");
  columns.update(flatten_blocks(blank_official_blocks()));
  if (whole) columns.update(flatten_blocks(row.blocks));
  std::vector<Efficiency> rates = shown_efficiency(row.efficiency);
  std::erase_if(rates, [&](const Efficiency& rate) {
    return std::ranges::none_of(figures.tracked, [&](const Metric& metric) {
      return rate.metric.key == (whole ? metric.key : figures.part_key + "." + metric.key);
    });
  });
  add_efficiency_columns(columns, rates);
  columns.update(flatten_blocks(blank_official_blocks(), &OfficialBlock::added));
  if (whole) columns.update(flatten_blocks(row.blocks, &OfficialBlock::added));
  columns.update({{"Action", run.action},
                  {"Part", figures.part},
                  {"Started", run.started > 0 ? iso_time(run.started) : ""},
                  {"Verdict", row.set.verdict},
                  {"Size", is_reduced(figures.load) ? size_label(figures.load) : "full"},
                  {"Settings", settings_of(figures)}});
  add_figure_columns(columns, figures);
  columns["Notes"] = notes_cell(figures);
  const std::optional<double> number = sweep_number(swept_value(run));
  columns.update(
      {{"Sweep", swept_name(run)}, {"Sweep - Value", number ? Json(*number) : Json(swept_value(run))}});
  return columns;
}

}  // namespace

std::string report_csv(const Report& report) {
  Table table;
  const Result nobody;
  ReportRow blank_row;
  blank_row.set.runs = {&nobody};
  const Json blank = csv_columns({.row = &blank_row});
  for (const auto& [header, value] : blank.items()) table.header.push_back(header);
  for (const auto* rows : {&report.rows(), &report.searches()}) {
    for (const ReportRow& row : *rows) {
      for (const LoadFigures& figures : loads_of(row)) {
        std::vector<std::string> cells;
        for (const Json& value : csv_columns(figures)) cells.push_back(exact_text(value));
        table.add(std::move(cells));
      }
    }
  }
  return table.csv();
}

}  // namespace stoker
