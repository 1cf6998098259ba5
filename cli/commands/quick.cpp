#include "runner/quick/quick.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands/command.h"
#include "cli/commands/output_files.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/record/mounts.h"
#include "engine/run/run_flags.h"
#include "reporting/html/pages.h"
#include "reporting/metrics/answer.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/submission/report.h"
#include "reporting/text/figures.h"
#include "runner/file_flags.h"

namespace stoker {
namespace {

struct QuickFlags : SettingTable {
  TimeSpan duration{this, {.flag = "--duration", .help = "The time to aim for"}, 100};
  OutputFlag html{this,
                  {.flag = "--html", .help = "Where the page goes (default: beside the results)"},
                  OutputKind::html};
  Switch force{this, kForceFlag};
};

const FindingKind kNoPage{"no_page", Effect::informs, "`quick` could not write its page."};

/// What puts a run's figures in doubt, and what every run found, each kind once.
void add_findings_of_runs(const QuickReport& report, std::vector<Finding>& findings) {
  std::vector<Finding> found;
  for (const Execution& run : report.runs) {
    for (const Finding& finding : run.result.findings) {
      const auto has_it = [&](const Execution& other) {
        return std::ranges::count(other.result.findings, finding.id, &Finding::id) > 0;
      };
      const Effect effect = effect_of(finding);
      if (std::ranges::all_of(report.runs, has_it)) {
        add_once(found, finding);
      } else if (effect == Effect::voids || effect == Effect::bounds) {
        add_once(found,
                 finding.prefixed(fmt::format("{} {}: ", run.result.run.workload, run.result.run.model)));
      }
    }
  }
  findings.insert(findings.begin(), found.begin(), found.end());
}

/// Each run's question and answer, and the command that would sharpen it.
std::string describe_answers(const QuickReport& report) {
  std::string text =
      "\nThese short runs are a first look. Each command measures at full size, which takes more\ntime and "
      "space.\n";
  for (const Execution& run : report.runs) {
    const Answer answer = answer_of(run.result);
    text += "\n" + wrap("", answer.question) + wrap("  ", answer.text + " " + join(answer.caveats, " "));
    if (answer.sharper.empty()) continue;
    text += fmt::format("  $ {}\n", printable(replace_all(answer.sharper, fmt::format(" {}", kFolderWord),
                                                          " " + shell_word(report.mount.folder))));
  }
  return text;
}

/// Returns the page's path. A page that cannot be written does not undo the runs.
std::optional<std::string> write_quick_page(const QuickReport& report, const QuickFlags& flags,
                                            const OutputFiles& asked, std::vector<Finding>& findings) {
  if (report.runs.empty()) return std::nullopt;
  std::vector<Result> runs;
  runs.reserve(report.runs.size());
  for (const Execution& run : report.runs) runs.push_back(run.result);
  std::string path = flags.html.value_or(
      join_path(report.results_dir, "quick-" + folder_stamp(runs[0].run.started) + ".html"));
  try {
    const auto render = [&] { return html::report_page(Report(runs)); };
    if (flags.html.given()) {
      asked.write(flags.html, render);
    } else {
      QuickFlags usual;
      usual.html.read(Value::scalar(usual.html.name(), path));
      OutputFiles({&usual.html}, false).write(usual.html, render);
    }
    return path;
  } catch (const Refusal& refusal) {
    findings.push_back({kNoPage, fmt::format("No page was written: {}", refusal.what())});
    return std::nullopt;
  }
}

Outcome run_quick_command(const Invocation& invocation) {
  const auto flags = flags_of<QuickFlags>(invocation.options);
  const OutputFiles outputs({&flags.html}, *flags.force, meter_files_of(RunFlags(invocation.options).power));
  const QuickReport report =
      run_quick(invocation.operands[0], invocation.options, std::max(*flags.duration, 1.0));
  // A slow disk is an answer, not a failure of the command.
  Outcome outcome{.verdict = stop_signal() != 0 ? Verdict::error : Verdict::pass,
                  .findings = report.findings};
  Json runs = Json::array();
  for (const Execution& run : report.runs) {
    const Result& result = run.result;
    Json& row = runs.emplace_back(
        Json{{"workload", result.run.workload}, {"model", result.run.model}, {"system", result.run.system}});
    row.update(result_document(result));
    if (result.verdict == Verdict::error) outcome.verdict = Verdict::error;
  }
  add_findings_of_runs(report, outcome.findings);
  const auto page = write_quick_page(report, flags, outputs, outcome.findings);
  outcome.document = {{"driver", report.runs.empty() ? std::nullopt : report.runs[0].result.driver},
                      {"results_dir", report.results_dir},
                      {"html", page},
                      {"runs", runs}};
  outcome.text = fmt::format("\n{}Measured in {} on {}.\nIn full: stoker report {}\n",
                             findings_text(outcome.findings), printable(report.mount.folder),
                             describe_mount(report.mount), shell_word(report.results_dir));
  if (page) outcome.text += fmt::format("With charts, in a browser: {}\n", printable(absolute_path(*page)));
  outcome.text += describe_answers(report);
  return outcome;
}

}  // namespace

Command quick_command() {
  const RunFlags common;
  const FlagRows passed_on = {&common.results_dir,   &common.system,     &common.driver,
                              &common.cache_control, &common.io_timeout, &common.power};
  return {.name = "quick",
          .summary = "Try every workload on a folder: under 3 minutes and 8 GiB, cleaned up afterwards",
          .operands = "DIR",
          .options = joined_flags(QuickFlags().flags(), flags_among(common_options(), passed_on)),
          .examples = "stoker quick /mnt/nvme\nstoker quick . --duration 30",
          .run = run_quick_command};
}

}  // namespace stoker
