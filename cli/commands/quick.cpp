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
#include "engine/record/common_findings.h"
#include "engine/record/mounts.h"
#include "engine/run/run_flags.h"
#include "reporting/html/pages.h"
#include "reporting/metrics/describe.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/metrics/stall_charge.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/submission/report.h"
#include "reporting/text/figures.h"
#include "reporting/text/table.h"
#include "runner/file_flags.h"
#include "workloads/training/report/metrics.h"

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

/// The answer that the user came for, for one model.
std::string feeding_sentence(const Result& result) {
  namespace metric = training::metric;
  const Finding* voiding = find_finding(result.findings, Effect::voids);
  const char* answer =
      voiding != nullptr
          ? (voiding->is(kCacheServed) ? "Unknown, because memory served the reads" : "Unknown")
      : result.verdict == Verdict::pass ? "Yes"
                                        : "No";
  return fmt::format("{}: AU {} (floor {}); asked for {}, got {}", answer, metric::kAu.figure(result.metrics),
                     metric::kAuFloor.figure(result.metrics), metric::kDemandRate.figure(result.metrics),
                     metric::kReadRate.figure(result.metrics));
}

/// The sentences below the table say why.
std::string cautions_of(const Result& result) {
  if (result.verdict == Verdict::error) return {};
  std::vector<std::string> cautions;
  if (worst_finding(result) != nullptr)
    cautions.emplace_back(is_lower_bound(result) ? "a lower bound" : "proves nothing");
  if (run_metric::kCacheServed.in(result.metrics).is_null()) cautions.emplace_back("perhaps from cache");
  if (const auto stall_s = run_metric::kLongestStall.number(result.metrics); stall_s >= kNotableStallS)
    cautions.push_back("stalled for " + format_figure(stall_s, Unit::seconds));
  return join(cautions, ", ");
}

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

std::string describe_quick(const QuickReport& report, const std::vector<Finding>& findings) {
  Table answers;
  Table runs{.header = {"Workload", "Model", "Result", "Cautions"}};
  for (const Execution& run : report.runs) {
    const Result& result = run.result;
    runs.add({result.run.workload, result.run.model, headline_of(result), cautions_of(result)});
    if (result.run.workload == "training" && result.verdict != Verdict::error)
      answers.add({size_first(result, result.run.model), feeding_sentence(result)});
  }
  std::string text = "\nThese short, scaled-down runs are a first look.\n";
  if (!answers.rows.empty())
    text += "\nCan this storage feed one emulated B200? Its demand is kept where files or batches shrink.\n" +
            answers.terminal();
  text += "\n" + runs.terminal() + findings_text(findings);
  return text + fmt::format("\nIn full: stoker report {}\n", shell_word(report.results_dir));
}

/// Returns the page's path. A page that cannot be written does not undo the runs.
std::optional<std::string> write_quick_page(const QuickReport& report, const QuickFlags& flags,
                                            const OutputFiles& asked, std::vector<Finding>& findings) {
  if (report.runs.empty()) return std::nullopt;
  std::vector<Result> runs;
  runs.reserve(report.runs.size());
  for (const Execution& run : report.runs) runs.push_back(run.result);
  const std::string path = flags.html.value_or(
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
  outcome.text = describe_quick(report, outcome.findings);
  outcome.text +=
      fmt::format("Measured in {} on {}.\n", printable(report.mount.folder), describe_mount(report.mount));
  if (page) outcome.text += fmt::format("With charts, in a browser: {}\n", printable(absolute_path(*page)));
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
