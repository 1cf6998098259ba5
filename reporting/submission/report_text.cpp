// A report laid out for a terminal and as Markdown.

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "reporting/catalog/catalog.h"
#include "reporting/submission/report.h"
#include "reporting/text/table.h"

namespace stoker {
namespace {

/// The official headers are long. A few results fit a terminal better side by side, a header to a line.
Table fitted_to_terminal(const ReportSection& section) {
  constexpr size_t kMostSideBySide = 4;
  if (section.sweep != nullptr) {
    Table charted = sweep_table(*section.sweep, true);
    charted.notes.clear();
    return charted;
  }
  if (!section.is_wide || section.table.rows.size() > kMostSideBySide) return section.table;
  Table turned;
  for (size_t column = 0; column < section.table.header.size(); ++column) {
    std::vector<std::string> cells = {section.table.header[column]};
    for (const auto& row : section.table.rows) cells.push_back(row[column]);
    turned.add(std::move(cells));
  }
  return turned;
}

}  // namespace

std::string report_text(const Report& report, bool in_full) {
  std::string text;
  for (size_t i = 0; in_full && i < report.runs().size(); ++i)
    text += describe_run(report.runs()[i], report.system_of(i)) + "\n";
  const bool one_run = in_full && report.runs().size() == 1;
  for (const ReportSection& section : report_sections(report, !in_full)) {
    if (one_run && section.title == "Efficiency") continue;
    text += printable(section.title) + "\n" + fitted_to_terminal(section).terminal();
    for (const std::string& note : section.notes) text += wrap("  ", printable(note));
    text += "\n";
  }
  std::vector<Finding> findings = report.findings();
  if (in_full) std::erase_if(findings, [](const Finding& finding) { return finding.is(kBrokenRun); });
  return text + findings_text(findings) + kUnofficialNotice + "\n";
}

std::string report_markdown(const Report& report) {
  std::string text = fmt::format("# Storage results\n\n{}\n", kUnofficialNotice);
  std::vector<ReportSection> sections = report_sections(report, true);
  if (!sections.empty()) std::rotate(sections.begin(), sections.begin() + 1, sections.end());
  for (const ReportSection& section : sections) {
    text += fmt::format("\n## {}\n\n{}", escape_markdown(section.title), section.table.markdown());
    for (const std::string& note : section.notes) text += fmt::format("\n{}\n", escape_markdown(note));
  }
  if (!report.findings().empty()) text += "\n## Problems\n\n";
  for (const Finding& finding : report.findings())
    text += fmt::format("- {}\n", escape_markdown(finding.message));
  return text;
}

}  // namespace stoker
