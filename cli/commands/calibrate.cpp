#include <fmt/core.h>

#include "cli/commands/command.h"
#include "cli/commands/output_files.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/run/client_profile_flag.h"
#include "reporting/metrics/calibration.h"
#include "reporting/metrics/workload_report.h"

namespace stoker {
namespace {

struct CalibrateFlags : SettingTable {
  OutputFlag output{
      this,
      {.flag = "--output", .alias = "-o", .argument = "FILE", .help = "Write the client profile here"},
      OutputKind::client_profile};
  Switch force{this, kForceFlag};
};

/// The first workload that can use the run. If none can, the last one says why.
Calibration calibration_of(const std::string& reference_run) {
  std::optional<Refusal> refusal;
  for (const WorkloadReport* report : workload_reports()) {
    try {
      if (report->calibrate != nullptr) return report->calibrate(reference_run);
    } catch (const Refusal& reason) {
      refusal = reason;
    }
  }
  throw refusal.value_or(Refusal("no workload predicts the reference's figure."));
}

Outcome run_calibrate(const Invocation& invocation) {
  const auto flags = flags_of<CalibrateFlags>(invocation.options);
  const OutputFiles files({&flags.output}, *flags.force);
  const Calibration calibration = calibration_of(invocation.operands.front());
  files.write(flags.output, [&] { return dump_json(calibration.profile) + "\n"; });
  const std::string next = flags.output.given()
                               ? fmt::format("Give it to runs and searches as {} {}.",
                                             kClientProfileField.flag, printable(shell_word(*flags.output)))
                               : "Nothing was saved: add --output FILE.";
  return {.document = {{"profile", calibration.profile}},
          .text = fmt::format("{}\n  {}\n", calibration.table.terminal(), next)};
}

}  // namespace

Command calibrate_command() {
  return {.name = "calibrate",
          .summary = "Measure what the reference costs your client, to predict its figure",
          .operands = "REFERENCE_RUN",
          .options = CalibrateFlags().flags(),
          .examples = "stoker calibrate /srv/official/run/20260721_091259 --output client.json",
          .run = run_calibrate};
}

}  // namespace stoker
