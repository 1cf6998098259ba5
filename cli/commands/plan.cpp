#include "cli/commands/builtin_file.h"
#include "cli/commands/command.h"
#include "engine/base/files.h"
#include "engine/base/yaml.h"
#include "reporting/sizing/measured.h"
#include "reporting/sizing/present.h"
#include "reporting/text/figures.h"

namespace stoker {
namespace {

struct PlanFlags : SettingTable {
  Words measured{this,
                 {.flag = "--measured",
                  .argument = "DIR...",
                  .help = "Runs whose figures replace those of the data sheets"}};
  Switch print{
      this, {.flag = "--print", .help = "Print a built-in plan (ha-pair, gen5-box), to start your own from"}};
};

/// The file's own paths are relative to the file, so that a plan can move with its results.
std::string beside_plan(const std::string& path, const Invocation& invocation) {
  return path.starts_with('/') ? path
                               : join_path(parent_path(absolute_path(invocation.operands.at(0))), path);
}

std::vector<std::string> measured_folders(const sizing::Design& design, const Invocation& invocation) {
  std::vector<std::string> folders;
  for (const std::string& folder : design.measured) folders.push_back(beside_plan(folder, invocation));
  for (const std::string& folder : *flags_of<PlanFlags>(invocation.options).measured)
    folders.push_back(folder);
  return folders;
}

Outcome run_plan(const Invocation& invocation) {
  if (*flags_of<PlanFlags>(invocation.options).print)
    return print_builtin("plans", invocation.operands.at(0), "plan");
  sizing::Design design = sizing::read_design(load_config("plans", invocation.operands.at(0), "plan"));
  if (const auto traffic = design.demand.cache_traffic)
    apply_cache_traffic(design, beside_plan(*traffic, invocation));
  std::vector<Finding> findings = apply_measurements(design.system, measured_folders(design, invocation));
  const sizing::Estimate estimate = sizing::estimate(design);
  findings.insert(findings.end(), estimate.findings.begin(), estimate.findings.end());
  return {
      .findings = findings,
      .document = estimate_document(design, estimate),
      .text = describe_estimate(design, estimate) + (findings.empty() ? "" : "\n") + findings_text(findings)};
}

}  // namespace

Command plan_command() {
  return {.name = "plan",
          .summary = "Size a system on paper",
          .operands = "FILE",
          .options = PlanFlags().flags(),
          .examples =
              "stoker plan ha-pair\nstoker plan ha-pair --print > my-array.yaml\n"
              "stoker plan my-array.yaml --measured results/",
          .run = run_plan};
}

}  // namespace stoker
