// The tables that the terminal, Markdown and the page all show.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/catalog/catalog.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/submission/envelope.h"
#include "reporting/submission/load_figures.h"
#include "reporting/submission/report.h"

namespace stoker {
namespace {

std::string cell_for_people(const Json& value) {
  if (value.is_null()) return "-";
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_number()) return dump_json(value, -1);
  return format_figure(value.get<double>(), Unit::count);
}

/// Names the division and the organisation only where the report has more than one.
std::string row_owner(const Report& report, const RunIdentity& run) {
  const auto varies = [&](auto field) {
    return std::ranges::any_of(report.runs(),
                               [&](const Result& other) { return other.run.*field != run.*field; });
  };
  std::vector<std::string> parts;
  if (varies(&RunIdentity::division) && run.division != Division::unknown)
    parts.push_back(name_of(run.division));
  if (varies(&RunIdentity::organization) && !run.organization.empty()) parts.push_back(run.organization);
  parts.push_back(run.system.empty() ? "-" : run.system);
  return join(parts, "/");
}

void add_block_row(ReportSection& section, const std::string& owner, const LoadFigures& figures,
                   const OfficialBlock& block) {
  const RunSet& set = figures.row->set;
  section.table.header = {"System", "Model", "Status", "Runs"};
  std::vector<std::string> cells = {
      owner,
      size_first(figures.load, block.variant.empty() ? model_label(set.identity().model) : block.variant),
      row_status(set), std::to_string(set.reported.size())};
  Json columns = block.columns;
  columns.update(block.added);
  // An option is here only with the reference's load, whatever the run's other options were.
  LoadFigures own = figures;
  for (const Part& part : parts_of(figures.load)) {
    if (part.key == block.part_key) own.load = part.load;
  }
  columns["Settings"] = text_or_null(settings_of(own));
  for (const auto& [header, value] : columns.items()) {
    section.table.header.push_back(header);
    cells.push_back(cell_for_people(value));
  }
  section.table.add(std::move(cells));
}

void drop_last_column_if_empty(Table& table) {
  if (table.rows.empty() ||
      std::ranges::any_of(table.rows, [](const auto& row) { return row.back() != "-"; }))
    return;
  table.header.pop_back();
  for (auto& row : table.rows) row.pop_back();
}

bool has_figures(const OfficialBlock& block) {
  return std::count_if(block.columns.begin(), block.columns.end(),
                       [](const Json& v) { return !v.is_null(); }) > 1;
}

/// `loops` are the runs whose verdicts it answers for.
void add_row_notes(ReportSection& section, const Report& report, const RunSet& set,
                   const std::vector<const Result*>& loops) {
  const Result& newest = *set.runs.back();
  const std::string title = model_title(newest);
  const std::string name = row_owner(report, set.identity()) + " " + model_label(title);
  const auto note = [&](const std::string& text) {
    if (std::ranges::count(section.notes, text) == 0) section.notes.push_back(text);
  };
  const bool is_told_above = report.runs().size() == 1 && !section.stands_alone;
  if (!is_told_above) {
    for (const std::string& sentence : qualifying_sentences(newest))
      note(fmt::format("{}: {}", name, sentence));
  }
  // A lost file is among the report's findings.
  if (!set.note.empty() && !set.lost_a_file) note(fmt::format("{}: {}.", set.folder, set.note));
  const std::string shortfall = describe_shortfall(loops);
  if (!shortfall.empty()) note(fmt::format("{}: {}", name, shortfall));
  if (set.older_runs > 0) {
    note(fmt::format("{} leaves out {}. To choose, name the folders of the runs to report.", name,
                     describe_older_runs(set)));
  }
  const Finding* cause = worst_finding(set.reported);
  if (cause == nullptr && !set.reported.empty())
    cause = find_finding(set.reported.back()->findings, Effect::fails);
  if (cause != nullptr && !is_told_above && !shortfall.ends_with(cause->message))
    note(fmt::format("{}: {}", name, cause->message));
}

ReportSection workload_section(const Report& report, const std::string& name, bool stands_alone) {
  ReportSection section = {.title = name, .is_wide = true, .stands_alone = stands_alone};
  for (const ReportRow& row : report.rows()) {
    if (row.blocks.empty() || row.blocks.front().name != name) continue;
    const LoadFigures whole = loads_of(row).front();
    if (!whole.fills_official_columns) continue;
    const std::string owner = row_owner(report, row.set.identity());
    const bool blank = std::ranges::none_of(row.blocks, has_figures);
    for (const OfficialBlock& block : row.blocks) {
      if (has_figures(block)) add_block_row(section, owner, whole, block);
    }
    if (blank)
      add_block_row(section, owner, whole, {name, "", row.blocks.front().columns, row.blocks.front().added});
    add_row_notes(section, report, row.set, row.set.reported);
  }
  drop_last_column_if_empty(section.table);
  return section;
}

/// A column for each figure that any of the loads has.
Table loads_table(const Report& report, const std::vector<LoadFigures>& loads) {
  Table table = {.header = {"System", "Load", "Status", "Runs"}};
  for (const LoadFigures& figures : loads) {
    const RunSet& set = figures.row->set;
    std::vector<std::string> cells = {row_owner(report, set.identity()), load_label(figures), row_status(set),
                                      std::to_string(set.reported.size())};
    for (const Metric& metric : figures.tracked) {
      std::string label = shown_label(metric);
      label[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(label[0])));
      const auto column = static_cast<size_t>(std::ranges::find(table.header, label) - table.header.begin());
      if (column == table.header.size()) table.header.push_back(label);
      cells.resize(table.header.size(), "-");
      cells[column] = figure_label(figures, metric);
    }
    table.add(std::move(cells));
  }
  for (size_t i = 0; i < loads.size(); ++i) {
    table.rows[i].resize(table.header.size(), "-");
    table.rows[i].push_back(cell_for_people(text_or_null(settings_of(loads[i]))));
  }
  table.header.emplace_back("Settings");
  drop_last_column_if_empty(table);
  return table;
}

/// Each configuration's newest search, or the worst of its loops; and those loops.
std::vector<std::pair<const ReportRow*, std::vector<const Result*>>> latest_searches(const Report& report) {
  std::map<const Result*, const ReportRow*> rows;
  for (const ReportRow& row : report.searches()) rows[row.set.runs.back()] = &row;
  std::vector<std::pair<const ReportRow*, std::vector<const Result*>>> latest;
  for (const std::vector<const Result*>& loops : newest_loops(report.runs())) {
    if (const auto row = rows.find(worst_run(loops)); row != rows.end())
      latest.emplace_back(row->second, loops);
  }
  return latest;
}

/// What has no place in the reference's columns: a table for each workload and action.
std::vector<ReportSection> other_sections(const Report& report, bool stands_alone) {
  std::map<std::string, std::pair<ReportSection, std::vector<LoadFigures>>> by_title;
  const auto add = [&](const ReportRow& row, const std::vector<const Result*>& loops) {
    const RunIdentity& run = row.set.identity();
    for (LoadFigures& figures : loads_of(row)) {
      // A sweep has a table of its own.
      if (figures.fills_official_columns || !run.sweep.empty()) continue;
      const std::string title = run.action == Action::run
                                    ? "Not the reference's load: " + run.workload
                                    : fmt::format("Limits: {} {}", run.workload, run.action);
      auto& [section, loads] = by_title[title];
      section.title = title;
      section.is_wide = true;
      section.stands_alone = stands_alone;
      add_row_notes(section, report, row.set, loops);
      loads.push_back(std::move(figures));
    }
  };
  for (const ReportRow& row : report.rows()) add(row, row.set.reported);
  for (const auto& [row, loops] : latest_searches(report)) add(*row, loops);
  std::vector<ReportSection> sections;
  for (auto& [title, entry] : by_title) {
    entry.first.table = loads_table(report, entry.second);
    sections.push_back(std::move(entry.first));
  }
  return sections;
}

ReportSection systems_section(const Report& report) {
  ReportSection section = {.title = "Systems"};
  section.table.header = {"System",
                          "Type",
                          "Access Protocol",
                          "Availability",
                          "RU's",
                          "Usable Capacity (TiB)",
                          "Provisioned Power (W)"};
  for (const ReportRow& row : report.rows()) {
    if (!row.system) continue;
    const Json columns = shared_columns(row.set.identity(), row.system);
    std::vector<std::string> cells = {row_owner(report, row.set.identity())};
    for (size_t i = 1; i < section.table.header.size(); ++i)
      cells.push_back(cell_for_people(columns[section.table.header[i]]));
    if (std::ranges::find(section.table.rows, cells) == section.table.rows.end()) section.table.add(cells);
  }
  return section;
}

/// The headline figure of each row and latest search.
struct Headlines {
  std::vector<const Result*> runs;
  std::vector<Efficiency> rates;

  /// The table has no other column that says what spoils a rate.
  void add(const ReportRow& row, Efficiency rate) {
    const RunSet& set = row.set;
    if (const auto remark = submission_of(set.identity().workload).rate_remark)
      rate.metric.label += " " + remark(row.metrics);
    if (set.verdict != Verdict::pass || !set.note.empty() || worst_finding(set.reported) != nullptr)
      rate.metric.label += " (" + row_status(set) + ")";
    runs.push_back(set.runs.back());
    rates.push_back(std::move(rate));
  }
};

Headlines headlines_of(const Report& report) {
  Headlines found;
  for (const ReportRow& row : report.rows()) {
    // The first rate and its like: a save's and a restore's, or that of each part.
    const std::vector<Efficiency> rates = shown_efficiency(row.efficiency);
    for (const Efficiency& rate : rates) {
      if (rate.metric.unit == rates.front().metric.unit) found.add(row, rate);
    }
  }
  for (const auto& [row, loops] : latest_searches(report)) {
    const std::vector<Efficiency> rates = shown_efficiency(row->efficiency);
    if (!rates.empty()) found.add(*row, rates.front());
  }
  return found;
}

std::string labelled_model(const RunIdentity& run) { return model_label(run.model); }

std::string workload_and_action(const RunIdentity& run) {
  return fmt::format("{} {} {}", run.workload, run.model,
                     run.label == kWarmUpLabel ? kWarmUpLabel : name_of(run.action));
}

ReportSection efficiency_section(const Report& report) {
  const Headlines headlines = headlines_of(report);
  ReportSection section = {.title = "Efficiency", .table = efficiency_table(headlines.rates)};
  Table& table = section.table;
  if (table.rows.empty()) return section;
  table.header.front() = "Rate";
  table.header.insert(table.header.begin(), {"System", "Model"});
  for (size_t i = 0; i < table.rows.size(); ++i) {
    const Result& run = *headlines.runs[i];
    table.rows[i].insert(table.rows[i].begin(),
                         {row_owner(report, run.run), qualified_title(run, labelled_model)});
  }
  section.notes.swap(table.notes);
  return section;
}

ReportSection runs_section(const Report& report) {
  constexpr size_t kMostListed = 40;
  ReportSection section = {.title = "Runs",
                           .table = {.header = {"Run", "System", "Workload", "Verdict", "Result"}}};
  const size_t first = report.runs().size() - std::min(report.runs().size(), kMostListed);
  for (size_t i = first; i < report.runs().size(); ++i) {
    const Result& run = report.runs()[i];
    section.table.add({file_name(run.run_dir.value_or("")), row_owner(report, run.run),
                       qualified_title(run, workload_and_action), run_status(run), run_figures(run)});
  }
  if (first > 0)
    section.notes.push_back(
        fmt::format("`stoker runs list` also shows the {} before these.", plural(first, "run")));
  return section;
}

}  // namespace

std::vector<ReportSection> report_sections(const Report& report, bool list_runs) {
  std::vector<ReportSection> sections;
  if (list_runs) sections.push_back(runs_section(report));
  for (const OfficialBlock& block : blank_official_blocks()) {
    if (sections.empty() || sections.back().title != block.name)
      sections.push_back(workload_section(report, block.name, list_runs));
  }
  for (ReportSection& section : other_sections(report, list_runs)) sections.push_back(std::move(section));
  for (const Sweep& sweep : report.sweeps()) {
    ReportSection& section = sections.emplace_back(ReportSection{
        .title = sweep.title, .table = sweep_table(sweep, false), .sums_up = true, .sweep = &sweep});
    section.notes.swap(section.table.notes);
  }
  sections.push_back(systems_section(report));
  sections.push_back(efficiency_section(report));
  for (ReportSection& section : envelope_sections(report)) sections.push_back(std::move(section));
  std::erase_if(sections, [](const ReportSection& section) { return section.table.rows.empty(); });
  return sections;
}

}  // namespace stoker
