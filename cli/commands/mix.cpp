#include <fmt/core.h>

#include "cli/commands/builtin_file.h"
#include "cli/commands/command.h"
#include "cli/commands/live.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/describe.h"
#include "reporting/metrics/shown_metrics.h"
#include "runner/mix/conductor.h"
#include "runner/mix/mix_plan.h"

namespace stoker {
namespace {

struct MixFlags : SettingTable {
  Switch dry_run{this,
                 with_help(RunFlags().dry_run, "Check the file and print the schedule, and touch nothing")};
  Switch print{this,
               {.flag = "--print",
                .help = "Print a built-in mix (three-consumers, ha-failover), to start your own from"}};
};

Outcome run_mix_command(const Invocation& invocation) {
  const std::string& name = invocation.operands.front();
  const auto flags = flags_of<MixFlags>(invocation.options);
  if (*flags.print) return print_builtin("mixes", name, "mix");
  const mix::Mix planned = mix::load_mix(name, {.overrides = invocation.options});
  if (*flags.dry_run) {
    warn_of_missing_scripts(planned);
    const Result result = assess(plan_mix(planned));
    return {.document = result_document(result),
            .text = fmt::format("Dry run: {}\n\n{}", title_of(result),
                                describe_plan(result.facts, result.needs))};
  }
  const Result result = execute_mix(planned, invocation.live).result;
  return {.verdict = result.verdict,
          .findings = result.findings,
          .document = result_document(result),
          .text = describe_result(result)};
}

}  // namespace

Command mix_command() {
  return {.name = "mix",
          .summary = "Run workloads side by side against SLOs",
          .operands = "FILE",
          .options = joined_flags(joined_flags(MixFlags().flags(), mix::Overrides().flags()), live_options()),
          .examples =
              "stoker mix three-consumers --storage-dir /mnt/storage\n"
              "stoker mix ha-failover --print > failover.yaml\n"
              "stoker mix failover.yaml --dry-run",
          .run = run_mix_command};
}

}  // namespace stoker
