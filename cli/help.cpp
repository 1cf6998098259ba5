#include "cli/help.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "cli/commands/grammar.h"
#include "cli/commands/live.h"
#include "engine/base/text.h"
#include "reporting/text/figures.h"
#include "reporting/text/table.h"
#include "runner/file_flags.h"
#include "workloads/common/reference_flags.h"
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

struct UsersJob {
  const char* job;
  const char* commands;  ///< empty for the workloads
};
constexpr std::array<UsersJob, 12> kUsersJobs = {
    {{"take a first look at a folder", "quick, doctor"},
     {"measure one WORKLOAD", ""},
     {"run many, in turn or together", "suite, mix"},
     {"see how your own job would run", "capture, profile"},
     {"read the results", "report, runs list, runs show"},
     {"choose or size a system", "compare, plan"},
     {"find out why it became slower", "regress, explain"},
     {"check that no write was lost", "verify"},
     {"describe a system", "system collect, system show"},
     {"prepare a submission", "init, calibrate, validate, reports reportgen"},
     {"remove data or results", "clean, runs rm"},
     {"set up the shell", "completion, man, version"}}};

}  // namespace

std::string general_help() {
  constexpr size_t kJobColumn = 35;
  std::vector<std::string> workloads;
  for (const Workload& workload : all_workloads()) workloads.push_back(workload.name);
  std::string jobs;
  for (const auto& [job, commands] : kUsersJobs)
    jobs += wrap(fmt::format("  {:<{}}", job, kJobColumn - 2),
                 *commands == '\0' ? join(workloads, ", ") : commands);
  return fmt::format(
      "Stoker {}.\n\nUsage: {}\n       {}\n\n{:<{}}use\n{}\nStart with `stoker quick DIR`. Add --help to any "
      "command or "
      "workload, or see `stoker help all`.\nExit codes: {}.\n",
      kPurpose, kCommandUsage, workload_usage(), "To", kJobColumn, jobs, kExitCodes);
}

std::string full_help() {
  Table workloads;
  for (const Workload& workload : all_workloads()) workloads.add({workload.name, workload.summary});
  Table commands;
  for (const Command& command : all_commands())
    commands.add({command.name + " " + command.operands, command.summary});
  return fmt::format(
      "Stoker {}.\n\nUsage: {}\n       {}\n\nWorkloads:\n{}\nCommands:\n{}{}\nExit codes: {}.\n", kPurpose,
      workload_usage(), kCommandUsage, workloads.terminal(), commands.terminal(),
      examples_help(first_examples()), kExitCodes);
}

std::string command_help(const Command& command) {
  return fmt::format("{}.\n\nUsage: {}\n", command.summary, usage_of(command)) +
         options_help("Flags", joined_flags(command.options, output_options())) +
         examples_help(command.examples);
}

std::string workload_help(const Workload& workload) {
  const std::vector<OptionSpec> shared = joined_flags(workload_flags(), output_options());
  std::vector<OptionSpec> own;
  std::vector<std::string> accepted;
  for (const OptionSpec& spec : workload.options) {
    if (spec.help == kChangesNoIo) {
      accepted.push_back(spec.name);
    } else {
      own.push_back(spec);
    }
  }
  for (const OptionSpec& spec : reference_flags()) {
    if (spec.help == kChangesNoIo) accepted.push_back(spec.name);
  }
  return fmt::format("{}.\n\nUsage: {}\n\n", workload.summary, usage_of(workload)) +
         (workload.models.empty() ? "" : wrap(workload.model_word + ": ", join(workload.models, ", "))) +
         options_help("Flags", own) + options_help("Flags of every workload", shared) +
         "\nFlags of mlpstorage that are accepted and change no I/O:\n" + wrap("  ", join(accepted, ", ")) +
         examples_help(workload.examples);
}

}  // namespace stoker
