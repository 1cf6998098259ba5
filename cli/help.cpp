#include "cli/help.h"

#include <fmt/core.h>

#include "cli/parser.h"
#include "engine/base/text.h"
#include "reporting/text/figures.h"
#include "reporting/text/table.h"
#include "workloads/registry.h"

namespace stoker {
namespace {

std::string options_help(const std::string& heading, const std::vector<OptionSpec>& options) {
  constexpr size_t kHelpColumn = 34;
  std::string text = options.empty() ? "" : fmt::format("\n{}:\n", heading);
  for (const OptionSpec& spec : options) {
    std::string lead =
        fmt::format("  {}{}{} {}", spec.name, spec.alias.empty() ? "" : ", ", spec.alias, spec.argument);
    if (lead.size() >= kHelpColumn) text += std::exchange(lead, "") + "\n";
    lead.resize(kHelpColumn, ' ');
    text += wrap(lead,
                 spec.environment.empty() ? spec.help : fmt::format("{} [${}]", spec.help, spec.environment));
  }
  return text;
}

std::string examples_help(const std::string& examples) {
  const size_t end = examples.find_last_not_of('\n') + 1;
  return examples.empty() ? ""
                          : "\nExamples:\n  " + replace_all(examples.substr(0, end), "\n", "\n  ") + "\n";
}

}  // namespace

std::string general_help() {
  Table workloads;
  for (const Workload& workload : all_workloads()) workloads.add({workload.name, workload.summary});
  Table commands;
  for (const Command& command : all_commands())
    commands.add({command.name + " " + command.operands, command.summary});
  return "Stoker tells whether a storage system can keep AI accelerators busy.\n\n"
         "Usage: stoker <closed|open|whatif> WORKLOAD [MODEL] ACTION [file|object|null] [flags]\n"
         "       stoker COMMAND [flags]\n\nWorkloads:\n" +
         workloads.terminal() + "\nCommands:\n" + commands.terminal() +
         examples_help(
             "stoker quick /mnt/nvme\n"
             "stoker whatif training unet3d datagen --data-dir /mnt/nvme --params "
             "dataset.num_files_train=168\n"
             "stoker whatif training unet3d run --data-dir /mnt/nvme --accelerator-type b200\n"
             "stoker whatif training --help") +
         "\nExit codes: 0 pass, 1 measured and short, 2 refused, 3 broke midway, 4 invalid, 128 + signal.\n";
}

std::string command_help(const Command& command) {
  std::vector<OptionSpec> options = command.options;
  options.insert(options.end(), output_options().begin(), output_options().end());
  return fmt::format("{}.\n\nUsage: stoker {} {}{}[flags]\n", command.summary, command.name, command.operands,
                     command.operands.empty() ? "" : " ") +
         options_help("Flags", options) + examples_help(command.examples);
}

std::string workload_help(const Workload& workload) {
  std::vector<OptionSpec> shared = common_options();
  shared.insert(shared.end(), output_options().begin(), output_options().end());
  return fmt::format("{}.\n\nUsage: stoker <closed|open|whatif> {} [{}] <{}> [{}] [flags]\n\n",
                     workload.summary, workload.name, workload.model_word, join(workload.actions, "|"),
                     join(workload.stores, "|")) +
         wrap(workload.model_word + ": ", join(workload.models, ", ")) +
         options_help("Flags", workload.options) + options_help("Flags of every workload", shared) +
         examples_help(workload.examples);
}

}  // namespace stoker
