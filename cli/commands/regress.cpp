#include "cli/commands/command.h"
#include "cli/commands/output_files.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/base/units.h"
#include "reporting/html/pages.h"
#include "reporting/regress/decisions.h"
#include "reporting/regress/output.h"

namespace stoker {
namespace {

const FindingKind kNothingToDo{"nothing_to_do", Effect::informs,
                               "`--accept`, `--pin` or `--retire` found nothing to act on."};

Json parse_percent_as_share(const Value& typed, const Field& /*field*/) {
  std::string text = typed.text();
  if (text.ends_with('%')) text.pop_back();
  return Value::scalar(typed.name(), text).number(0, 99) / 100;
}

struct RegressFlags : SettingTable {
  Text max_age{this,
               {.flag = "--max-age",
                .argument = "TIME",
                .help = "How old the newest run may be, or 'none' (default: 36h)"}};
  Parsed<double> least_change{this,
                              {.flag = "--min-change",
                               .argument = "PERCENT",
                               .help = "The least fall of a rate or limit that matters (default: 3)"},
                              parse_percent_as_share};
  Parsed<double> least_latency_change{this,
                                      {.flag = "--min-latency-change",
                                       .argument = "PERCENT",
                                       .help = "The least rise of a latency that matters (default: 10)"},
                                      parse_percent_as_share};
  Text system{this, {.flag = "--systemname", .alias = "-sn", .argument = "NAME", .help = "Only this system"}};
  Words only{this, {.flag = "--only", .help = "Only workloads whose title holds one of these"}};
  Switch accept{this, {.flag = "--accept", .help = "Make each changed level the new baseline"}};
  Switch pin{this, {.flag = "--pin", .help = "Make the newest sound runs the baseline"}};
  Switch retire{this, {.flag = "--retire", .help = "Stop expecting the workloads that are stale or missing"}};
  Text baseline{this,
                {.flag = "--baseline",
                 .argument = "FILE",
                 .help = "Where those three are kept (default: stoker-baseline.json in the tree)"}};
  OutputFlag html{this, {.flag = "--html", .help = "Write a self-contained page"}, OutputKind::html};
  OutputFlag markdown{
      this, {.flag = "--markdown", .help = "Write the tables as Markdown"}, OutputKind::markdown};
  OutputFlag junit{this, {.flag = "--junit", .help = "Write a JUnit report"}, OutputKind::junit};
  OutputFlag prometheus{
      this, {.flag = "--prometheus", .help = "Write a Prometheus text file"}, OutputKind::prometheus};
  OutputFlag openmetrics{this,
                         {.flag = "--openmetrics", .help = "Write the past nights, to load into Prometheus"},
                         OutputKind::openmetrics};
  Switch force{this, kForceFlag};
};

regress::Criteria regress_criteria(const RegressFlags& flags) {
  regress::Criteria criteria{.now = unix_time(),
                             .least_change = flags.least_change.optional(),
                             .least_latency_change = flags.least_latency_change.optional(),
                             .system = flags.system.value_or("")};
  if (const Value& age = flags.max_age.typed()) {
    criteria.max_age_s = same_name(age.text(), "none") ? std::nullopt : std::optional(age.seconds());
  }
  criteria.only = *flags.only;
  return criteria;
}

/// Carries out --accept, --pin and --retire, and says what each did.
std::vector<Finding> decide(const RegressFlags& flags, const regress::Judgement& judgement,
                            regress::Baselines& baselines, const std::string& path) {
  std::vector<Finding> said;
  bool changed = false;
  const auto carry_out = [&](const Switch& asked, auto decision, const char* otherwise) {
    if (!*asked) return;
    const std::vector<Finding> done = decision(judgement, baselines);
    said.insert(said.end(), done.begin(), done.end());
    if (done.empty()) said.push_back({kNothingToDo, otherwise});
    changed = changed || !done.empty();
  };
  carry_out(flags.pin, regress::pin_newest,
            "No workload has a fresh, sound run without a regression to pin.");
  carry_out(flags.accept, regress::accept_changes, "No workload has a change to accept.");
  carry_out(flags.retire, regress::retire_late, "No workload is stale or missing, so none was retired.");
  if (changed) regress::write_baselines(path, baselines);
  return said;
}

Outcome run_regress(const Invocation& invocation) {
  const auto flags = flags_of<RegressFlags>(invocation.options);
  const std::string& root = invocation.operands[0];
  const regress::Criteria criteria = regress_criteria(flags);
  const std::string baseline_path = flags.baseline.value_or(regress::default_baseline_path(root));
  const OutputFiles outputs(
      {&flags.html, &flags.junit, &flags.markdown, &flags.prometheus, &flags.openmetrics}, *flags.force,
      {baseline_path});
  regress::Baselines baselines = regress::read_baselines(baseline_path);
  const regress::Archive archive = regress::load_archive(root, baselines);

  regress::Judgement judgement = regress::judge(archive, baselines, criteria);
  if (const auto said = decide(flags, judgement, baselines, baseline_path); !said.empty()) {
    judgement = regress::judge(archive, baselines, criteria);
    judgement.notes.insert(judgement.notes.end(), said.begin(), said.end());
  }
  outputs.write(flags.html, [&] { return html::regress_page(judgement); });
  outputs.write(flags.markdown, [&] { return regress::judgement_markdown(judgement); });
  outputs.write(flags.junit, [&] { return regress::judgement_junit(judgement); });
  outputs.write(flags.prometheus, [&] { return regress::judgement_prometheus(judgement); });
  outputs.write(flags.openmetrics, [&] { return regress::history_openmetrics(judgement); });

  Outcome outcome{.verdict = judgement.verdict(),
                  .findings = judgement.notes,
                  .document = regress::judgement_json(judgement),
                  .text = regress::judgement_text(judgement)};
  for (const regress::Case& one : judgement.cases) {
    if (one.status == regress::Status::pass) continue;
    outcome.findings.push_back(
        Finding::named(one.reason.empty() ? "regression" : one.reason,
                       one.title + " on " + one.system() + ": " + join(regress::case_lines(one), " ")));
  }
  return outcome;
}

}  // namespace

Command regress_command() {
  return {.name = "regress",
          .summary = "Judge each workload's newest run against its history",
          .operands = "DIR",
          .options = RegressFlags().flags(),
          .examples =
              "stoker regress results --junit nightly.xml --html nightly.html\n"
              "stoker regress results --only llama3-8b --accept",
          .run = run_regress};
}

}  // namespace stoker
