#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "cli/commands/builtin_file.h"
#include "cli/commands/command.h"
#include "cli/commands/live.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/base/yaml.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/submission/report.h"
#include "runner/ranks.h"
#include "runner/suite/campaign.h"
#include "runner/suite/export.h"

namespace stoker {
namespace {

suite::Suite load_suite(const std::string& name, const Options& overrides) {
  const bool is_file = path_exists(name) && !is_folder(name);
  const Value file = is_file ? read_yaml_file(name) : load_config("suites", name, "suite");
  const std::string base_folder = absolute_path(is_file ? parent_path(name) : ".");
  return suite::read_suite(file, lower(std::filesystem::path(name).stem().string()), base_folder, overrides);
}

/// Puts the key in place of its line or its commented example, or else after the division.
void set_top_key(std::string& yaml, const std::string& key, const Value& flag) {
  std::vector<std::string> words;
  for (const Value& item : flag.items()) words.push_back(item.text());
  const std::string line(
      trim(dump_yaml({{key, key == "power" || key == "probe" ? Json(words) : Json(join(words, ","))}})));
  const size_t found = std::min(yaml.find("\n" + key + ":"), yaml.find("\n# " + key + ":"));
  if (found == std::string::npos) {
    yaml.insert(yaml.find('\n', yaml.find("\ndivision:") + 1), "\n" + line);
  } else {
    yaml.replace(found + 1, yaml.find('\n', found + 1) - found - 1, line);
  }
}

Outcome print_builtin_suite(const std::string& name, const Options& options) {
  std::string yaml = print_builtin("suites", name, "suite").text;
  const auto overrides = flags_of<suite::Overrides>(options);
  for (const AnySetting* row : overrides.rows()) {
    if (row->given()) set_top_key(yaml, key_of_flag(row->name()), row->typed());
  }
  return {.document = {{"yaml", yaml}}, .text = yaml};
}

Json parse_assumed_rate(const Value& flag, const Field& /*field*/) {
  const std::string text = flag.text();
  const uint64_t bytes =
      Value::scalar(flag.name(), text.ends_with("/s") ? text.substr(0, text.size() - 2) : text).bytes();
  if (bytes < kKiB) flag.refuse("is too low to be meant.", "Give a rate with its unit, such as 10GiB/s.");
  return static_cast<double>(bytes);
}

struct SuiteFlags : SettingTable {
  Switch dry_run{this, with_help(RunFlags().dry_run,
                                 "Give the bytes, files and hours, check the rules, and touch nothing")};
  Text only{this,
            {.flag = "--only",
             .argument = "NAMES",
             .help = "Only these workloads, or entries as WORKLOAD/MODEL, parted by commas"}};
  Switch restart{this,
                 {.flag = "--restart", .help = "Repeat what was finished earlier, and set those runs aside"}};
  Switch search_only{
      this, {.flag = "--search-only", .help = "Find the counts that are `auto`, and run nothing else"}};
  Text export_for{this,
                  {.flag = "--export",
                   .choices = "mlpstorage",
                   .help = "Print the official campaign as a shell script, and touch nothing"}};
  Parsed<double> assumed_rate{this,
                              {.flag = "--assume-rate",
                               .argument = "RATE",
                               .help = "The storage's rate, for the estimate of time (default: 1GiB/s)"},
                              parse_assumed_rate,
                              suite::kAssumedBytesPerSecond};
  Switch print{
      this,
      {.flag = "--print",
       .help = "Print a built-in suite (closed, compare, envelope, fingerprint, nightly, small), to start "
               "your own from"}};
};

/// The findings that the checklist's own lines do not already give.
std::vector<Finding> not_among_rules(std::vector<Finding> findings, const Checklist& checklist) {
  const std::vector<std::string> shown = checklist.failed_ids();
  std::erase_if(findings,
                [&](const Finding& finding) { return std::ranges::find(shown, finding.id) != shown.end(); });
  return findings;
}

Outcome forecast_outcome(const suite::Suite& planned, const suite::Forecast& forecast,
                         const Parsed<double>& assumed) {
  const double rate = *assumed;
  // The default is nobody's claim about the storage, so only a rate that was given can fail the dry run.
  const bool too_slow = !forecast.too_slow.empty();
  Outcome outcome = {.verdict = forecast.verdict() == Verdict::pass && too_slow && assumed.given()
                                    ? Verdict::fail
                                    : forecast.verdict(),
                     .findings = forecast.obstacles,
                     .document = forecast_json(forecast, rate)};
  outcome.text = describe_costs(planned, forecast, rate) + "\n";
  if (!planned.is_whatif())
    outcome.text += fmt::format("Rules that can be checked in advance: {}\n{}\n", forecast.checklist.counts(),
                                forecast.checklist.text(false));
  for (const Finding& obstacle : not_among_rules(forecast.obstacles, forecast.checklist)) {
    std::string lead = "error: ";
    for (const std::string& line : split(obstacle.message, "\n"))
      outcome.text += std::exchange(lead, "       ") + printable(line) + "\n";
  }
  outcome.text += findings_text(forecast.warnings) + findings_text(forecast.too_slow);
  outcome.text += fmt::format("{}  {}\n", verdict_badge(outcome.verdict),
                              outcome.verdict == Verdict::refused ? "The suite cannot start."
                              : forecast.verdict() == Verdict::fail
                                  ? "The suite can run, but as it stands it will not validate."
                              : too_slow ? "The suite can run, but it cannot pass at the assumed rate."
                                         : "Nothing stands in the way. Leave out --dry-run to start.");
  for (const Finding& breach : forecast.checklist.findings()) {
    if (std::ranges::count(forecast.obstacles, breach.id, &Finding::id) == 0)
      outcome.findings.push_back(breach);
  }
  outcome.findings.insert(outcome.findings.end(), forecast.warnings.begin(), forecast.warnings.end());
  outcome.findings.insert(outcome.findings.end(), forecast.too_slow.begin(), forecast.too_slow.end());
  return outcome;
}

Json suite_steps_json(const suite::SuiteOutcome& done) {
  Json steps = Json::array();
  for (const suite::StepOutcome& step : done.steps) {
    steps.push_back({{"entry", step.entry},
                     {"step", step.step},
                     {"kept", step.kept},
                     {"verdict", step.result.verdict},
                     {"run_dir", step.result.run_dir}});
  }
  return steps;
}

/// A what-if suite none of whose runs has a criterion only measured, as they did.
std::string suite_badge(const suite::Suite& planned, const suite::SuiteOutcome& done) {
  const bool judged = std::ranges::any_of(
      done.steps, [](const suite::StepOutcome& step) { return has_criterion(step.result); });
  return done.verdict == Verdict::pass && planned.is_whatif() && !judged ? verdict_badge(Result{})
                                                                         : verdict_badge(done.verdict);
}

std::string suite_closing_text(const suite::Suite& planned, const suite::SuiteOutcome& done) {
  const bool shows_rules = done.validation && !planned.is_whatif();
  const Checklist rules = shows_rules ? done.validation->checklist : Checklist();
  std::string text = (shows_rules ? "\n" : "") + rules.text(false) + "\n" +
                     findings_text(not_among_rules(done.findings, rules));
  const auto kept = static_cast<size_t>(std::ranges::count(done.steps, true, &suite::StepOutcome::kept));
  text += fmt::format("{}  Suite {}: {}{}.\n  Results: {}\n", suite_badge(planned, done),
                      printable(planned.name), plural(done.steps.size(), "step"),
                      kept > 0 ? fmt::format(", {} of them done earlier", kept) : "",
                      printable(planned.results_dir));
  if (shows_rules) text += fmt::format("  Rules: {}\n", rules.counts());
  for (const auto& [entry, count] : done.counts)
    text += fmt::format("  {}: `auto` is {}, by the predicted official figure\n", printable(entry), count);
  if (!done.set_aside.empty()) {
    text += fmt::format("  Set aside: {}, in {}/.set-aside\n", plural(done.set_aside.size(), "run"),
                        printable(planned.results_dir));
  }
  if (done.archive) text += fmt::format("  Archive: {}\n", printable(*done.archive));
  return text;
}

Outcome campaign_outcome(const suite::Suite& planned, const suite::SuiteOutcome& done) {
  std::vector<Result> runs;
  for (const suite::StepOutcome& step : done.steps) {
    if (step.result.run_dir) runs.push_back(step.result);
  }
  const Report report(std::move(runs), planned.description);
  Outcome outcome = {.verdict = done.verdict, .findings = done.findings, .document = report_json(report)};
  outcome.document.update({{"results_dir", planned.results_dir},
                           {"archive", done.archive},
                           {"steps", suite_steps_json(done)},
                           {"counts", done.counts},
                           {"set_aside", done.set_aside},
                           {"rules", done.validation ? done.validation->checklist.json() : Json()}});
  outcome.text =
      (report.runs().empty() ? "" : report_text(report, false)) + suite_closing_text(planned, done);
  return outcome;
}

/// Standard output is the script alone.
Outcome export_outcome(const suite::Suite& planned, const suite::Selection& selection) {
  const suite::ExportedSuite exported = export_suite(planned, selection);
  for (const Finding& finding : exported.findings) log::warn(finding.message);
  return {.findings = exported.findings,
          .document = {{"script", exported.script}, {"results_dir", exported.results_dir}},
          .text = exported.script};
}

Outcome run_suite_command(const Invocation& invocation) {
  const Options& options = invocation.options;
  const auto flags = flags_of<SuiteFlags>(options);
  if (*flags.print) return print_builtin_suite(invocation.operands.front(), options);
  launched_ranks();  // Refuses if mpirun or srun started several of us.
  const suite::Suite planned = load_suite(invocation.operands.front(), options);
  const suite::Selection selection = {.restart = *flags.restart,
                                      .only = split(flags.only.value_or(""), ","),
                                      .searches_only = *flags.search_only};
  if (flags.export_for.given()) {
    if (*flags_of<suite::Overrides>(options).rehearse || *flags.search_only)
      flags.export_for.refuse("only prints, and so cannot go with --rehearse or --search-only.",
                              "Give that first, alone.");
    return export_outcome(planned, selection);
  }
  const double rate = *flags.assumed_rate;
  suite::Launcher launcher(invocation.live);
  if (*flags.dry_run)
    return forecast_outcome(planned, forecast_suite(planned, selection, launcher, rate), flags.assumed_rate);
  return campaign_outcome(planned, run_suite(planned, selection, launcher, rate));
}

}  // namespace

Command suite_command() {
  return {
      .name = "suite",
      .summary = "Run a campaign from one YAML file; run it again to resume",
      .operands = "FILE",
      .options = joined_flags(joined_flags(SuiteFlags().flags(), suite::Overrides().flags()), live_options()),
      .examples =
          "stoker suite small --storage-dir /mnt/storage\n"
          "stoker suite closed --print > closed.yaml\n"
          "stoker suite closed.yaml --dry-run\n"
          "stoker suite closed.yaml --export mlpstorage > official.sh",
      .run = run_suite_command};
}

}  // namespace stoker
