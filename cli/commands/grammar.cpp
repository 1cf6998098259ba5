#include "cli/commands/grammar.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "engine/base/text.h"
#include "runner/backends.h"
#include "workloads/registry.h"

namespace stoker {

std::string workload_usage() {
  return fmt::format("stoker <closed|open|whatif> WORKLOAD [MODEL] ACTION [{}] [flags]", store_choices());
}

std::string first_examples() {
  const Workload& first = all_workloads().front();
  return fmt::format("stoker quick /mnt/nvme\n{}\nstoker whatif {} --help", trim(first.examples), first.name);
}

bool is_division(std::string_view word) { return division_named(word) != Division::unknown; }

const Workload* workload_named(std::string_view word) {
  for (const Workload& workload : all_workloads()) {
    if (same_name(workload.name, word)) return &workload;
  }
  return nullptr;
}

const Command* command_named(const std::vector<std::string>& words) {
  const Command* longest = nullptr;
  for (const Command& command : all_commands()) {
    const std::vector<std::string> name = split(command.name, " ");
    const bool matches =
        name.size() <= words.size() && std::equal(name.begin(), name.end(), words.begin(), same_name);
    if (matches && (longest == nullptr || command.name.size() > longest->name.size())) longest = &command;
  }
  return longest;
}

const std::vector<OptionSpec>& output_options() {
  static const std::vector<OptionSpec> options = OutputSwitches().flags();
  return options;
}

const OptionSpec* option_named(const std::vector<OptionSpec>& table, const std::string& word) {
  const std::string name = word.substr(0, word.find('='));
  const auto found = std::find_if(table.begin(), table.end(), [&](const OptionSpec& spec) {
    return looks_like_flag(name) && (same_name(spec.name, name) || spec.alias == name);
  });
  return found == table.end() ? nullptr : &*found;
}

bool looks_like_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && std::isdigit(static_cast<unsigned char>(word[1])) == 0 &&
         word[1] != '.';
}

std::string usage_of(const Command& command) {
  if (command.runs_its_operands)
    return fmt::format("stoker {} [flags] -- {}", command.name, command.operands);
  return fmt::format("stoker {} {}{}[flags]", command.name, command.operands,
                     command.operands.empty() ? "" : " ");
}

std::string usage_of(const Workload& workload) {
  return fmt::format("stoker <closed|open|whatif> {}{} <{}> [{}] [flags]", workload.name,
                     workload.model_word.empty() ? "" : " [" + workload.model_word + "]",
                     join(names_of(workload.actions), "|"), join(workload.stores, "|"));
}

}  // namespace stoker
