#include "reporting/submission/report.h"

#include <fmt/core.h>

#include "cli/commands/output_files.h"
#include "cli/commands/results_option.h"
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "reporting/catalog/catalog.h"
#include "reporting/html/pages.h"
#include "reporting/submission/timeline_csv.h"
#include "reporting/submission/tree_index.h"
#include "runner/attach_power.h"

namespace stoker {
namespace {

constexpr size_t kMostRunsInFull = 3;

struct ReportFlags : TreeFlags {
  Text format{this, {.flag = "--format", .choices = "text|markdown|csv", .help = "What to print"}, "text"};
  OutputFlag html{
      this, {.flag = "--html", .help = "Also write a self-contained page with charts"}, OutputKind::html};
  OutputFlag csv{this, {.flag = "--csv", .help = "Also write the results table as CSV"}, OutputKind::csv};
  Text by{this,
          {.flag = "--by",
           .choices = "second|night",
           .help = "Make the CSV a row for each second of a run, or for each run of a history"}};
  OutputFlag markdown{
      this, {.flag = "--markdown", .help = "Also write the report as Markdown"}, OutputKind::markdown};
  Switch force{this, kForceFlag};
  Text system{this,
              {.flag = "--system",
               .argument = "FILE",
               .help = "A system description for all the runs, instead of those in the tree"}};
  Words power{this,
              {.flag = "--power",
               .argument = "FILE...",
               .help = "A meter's log, for watts measured during the runs; several add up"}};
  Switch full{this, {.flag = "--full", .help = "Print every run's own report, however many there are"}};
};

std::vector<Result> load_runs_to_report(const Invocation& invocation, const ReportFlags& flags) {
  const std::vector<std::string> folders = folders_to_read(invocation);
  std::vector<Result> runs = load_runs(folders);
  if (runs.empty()) {
    throw Refusal(fmt::format("there are no runs in {}.", join(folders, " or ")),
                  "Name the folder that was given as --results-dir, or one run's folder in it.");
  }
  power::attach_meter_files(flags.power.typed(), runs);
  return runs;
}

OutputFiles report_outputs(const ReportFlags& flags) {
  std::vector<std::string> inputs = meter_files_of(flags.power);
  if (flags.system.given()) inputs.push_back(*flags.system);
  return {{&flags.csv, &flags.html, &flags.markdown}, *flags.force, inputs};
}

Outcome report_on(std::vector<Result> runs, const ReportFlags& flags, const OutputFiles& outputs) {
  const bool only_exports = flags.by.given() && !flags.csv.given() && !flags.format.given();
  const std::string format = only_exports ? "csv" : *flags.format;
  const Value& system = flags.system.typed();
  const Report report(std::move(runs), system ? std::optional(read_system(system.text())) : std::nullopt);
  const auto csv = [&] {
    if (!flags.by.given()) return report_csv(report);
    return *flags.by == "second" ? csv_by_second(report.runs()) : csv_by_night(report.runs());
  };
  outputs.write(flags.csv, csv);
  outputs.write(flags.markdown, [&] { return report_markdown(report); });
  outputs.write(flags.html, [&] { return html::report_page(report); });

  const bool in_full = *flags.full || report.runs().size() <= kMostRunsInFull;
  return {.findings = report.findings(),
          .document = report_json(report),
          .text = format == "csv"        ? csv()
                  : format == "markdown" ? report_markdown(report)
                                         : report_text(report, in_full)};
}

Outcome run_report(const Invocation& invocation) {
  const auto flags = flags_of<ReportFlags>(invocation.options);
  const OutputFiles outputs = report_outputs(flags);
  return report_on(load_runs_to_report(invocation, flags), flags, outputs);
}

Outcome run_reportgen(const Invocation& invocation) {
  const auto flags = flags_of<ReportFlags>(invocation.options);
  const OutputFiles outputs = report_outputs(flags);
  std::vector<Result> runs = load_runs_to_report(invocation, flags);
  Json written = Json::array();
  for (const std::string& folder : organization_folders(runs)) {
    for (const std::string& path : update_tree_index(folder)) {
      log::info(fmt::format("Wrote {}", path));
      written.push_back(path);
    }
  }
  Outcome outcome = report_on(std::move(runs), flags, outputs);
  outcome.document["written"] = written;
  return outcome;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Show saved runs, Stoker's or the reference's, in the official table's columns",
          .operands = "[DIR...]",
          .options = ReportFlags().flags(),
          .examples =
              "stoker report results\nstoker report results published/closed --csv table.csv\n"
              "stoker report results --by second --csv seconds.csv",
          .run = run_report};
}

Command reportgen_command() {
  return {.name = "reports reportgen",
          .summary = "Report, and write the tree's results.json files and submission.yaml",
          .operands = "[DIR...]",
          .options = ReportFlags().flags(),
          .examples = "stoker reports reportgen --results-dir results",
          .run = run_reportgen};
}

}  // namespace stoker
