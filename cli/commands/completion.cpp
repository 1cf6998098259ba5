#include <algorithm>

#include "cli/commands/grammar.h"
#include "cli/commands/live.h"
#include "engine/base/builtin.h"
#include "engine/base/text.h"
#include "engine/run/run_flags.h"
#include "workloads/registry.h"

// The scripts know no command or flag: at each Tab they ask the program that is being typed.
namespace stoker {
namespace {

struct CompletionFlags : SettingTable {
  Text line{this, {.flag = "--line", .help = "Instead print the words that can end this command line"}};
};

using WordList = std::vector<std::string>;

constexpr const char* kBashScript = R"(# Bash completion for Stoker.
_stoker() {
  mapfile -t COMPREPLY < <("${1/#\~/$HOME}" completion bash --line="${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -o default -F _stoker stoker
)";

constexpr const char* kZshScript = R"zsh(#compdef stoker
_stoker() {
  local -a found
  found=(${(f)"$(${~words[1]} completion zsh --line="${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
  compset -P '--*='
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _stoker ]]; then _stoker "$@"; else compdef _stoker stoker; fi
)zsh";

void append_words(WordList& words, const WordList& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// The choices in a pattern such as "auto|off|NODE"; beside words in lower case, capitals stand for a value.
WordList choices_in(const std::string& pattern) {
  if (pattern.find('|') == std::string::npos) return {};
  WordList choices = split(pattern, "|");
  if (choices[0] == lower(choices[0]))
    std::erase_if(choices, [](const std::string& choice) { return choice != lower(choice); });
  return choices;
}

WordList values_of(const OptionSpec& spec, const Workload* workload) {
  if (spec.name == RunFlags().model.name() && workload != nullptr) return workload->models;
  if (spec.name == kAcceleratorFlag.flag) return builtin_names("accelerators");
  return choices_in(spec.argument);
}

/// The words that can follow `typed` in the name of a command.
WordList command_words_after(const WordList& typed) {
  WordList next;
  for (const Command& command : all_commands()) {
    const WordList name = split(command.name, " ");
    if (name.size() > typed.size() && std::equal(typed.begin(), typed.end(), name.begin(), same_name))
      next.push_back(name[typed.size()]);
  }
  return next;
}

WordList workload_words_after(const Workload& workload, const WordList& operands) {
  const auto has_one_of = [&](const WordList& names) {
    return std::ranges::find_first_of(operands, names, same_name) != operands.end();
  };
  if (has_one_of(names_of(workload.actions)))
    return has_one_of(workload.stores) ? WordList{} : workload.stores;
  WordList next = operands.empty() ? workload.models : WordList{};
  append_words(next, names_of(workload.actions));
  return next;
}

/// What can stand in place of `partial`. Nothing leaves it to the shell, which offers files.
WordList candidates_after(const WordList& typed, const std::string& partial) {
  const bool has_division = !typed.empty() && is_division(typed[0]);
  const Workload* workload = has_division && typed.size() > 1 ? workload_named(typed[1]) : nullptr;
  const Command* command = command_named(typed);

  std::vector<OptionSpec> table = output_options();
  const auto add_flags = [&](const auto& more) { table.insert(table.end(), more.begin(), more.end()); };
  if (command != nullptr) add_flags(command->options);
  if (workload != nullptr) {
    add_flags(workload->options);
    add_flags(workload_flags());
  }

  WordList next;
  if (partial.starts_with('-')) {
    const OptionSpec* spec = option_named(table, partial);
    if (spec != nullptr && partial.find('=') != std::string::npos) return values_of(*spec, workload);
    for (const OptionSpec& each : table) next.push_back(each.name);
    next.emplace_back("--help");
    return next;
  }

  WordList operands;
  for (size_t at = 0; at < typed.size(); ++at) {
    const OptionSpec* spec = option_named(table, typed[at]);
    if (!looks_like_flag(typed[at])) operands.push_back(typed[at]);
    const bool value_follows =
        spec != nullptr && !spec->is_switch() && typed[at].find('=') == std::string::npos;
    if (value_follows && ++at == typed.size()) return values_of(*spec, workload);
  }
  if (workload != nullptr) return workload_words_after(*workload, {operands.begin() + 2, operands.end()});
  if (command != nullptr) return operands.size() == 1 ? choices_in(command->operands) : WordList{};
  if (has_division && typed.size() == 1) {
    for (const Workload& each : all_workloads()) next.push_back(each.name);
  }
  if (operands.empty()) next = division_names();
  append_words(next, command_words_after(operands));
  return next;
}

/// `line` is the command line up to the cursor, from the program's name on.
WordList completions_of(const std::string& line) {
  WordList typed = split(line, " \t");
  std::string partial;
  if (!typed.empty() && line.ends_with(typed.back())) {
    partial = typed.back();
    typed.pop_back();
  }
  if (typed.empty()) return {};
  typed.erase(typed.begin());
  WordList found = candidates_after(typed, partial);
  // The shells replace only what follows the sign in --driver=au.
  const std::string start = lower(partial.substr(partial.starts_with('-') ? partial.find('=') + 1 : 0));
  std::erase_if(found, [&](const std::string& word) { return !lower(word).starts_with(start); });
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

Outcome run_completion(const Invocation& invocation) {
  const std::string shell = Value::scalar("the shell", invocation.operands[0]).one_of({"bash", "zsh"});
  if (const Value line = flags_of<CompletionFlags>(invocation.options).line.typed()) {
    const WordList found = completions_of(line.text());
    return {.document = {{"completions", found}}, .text = found.empty() ? "" : join(found, "\n") + "\n"};
  }
  const char* script = shell == "bash" ? kBashScript : kZshScript;
  return {.document = {{"script", script}}, .text = script};
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .summary = "Print the script that lets a shell complete commands and flags",
          .operands = "bash|zsh",
          .options = CompletionFlags().flags(),
          .examples = "source <(stoker completion bash)",
          .run = run_completion};
}

}  // namespace stoker
