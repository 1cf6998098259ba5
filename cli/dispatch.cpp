#include "cli/dispatch.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands/grammar.h"
#include "cli/commands/live.h"
#include "cli/commands/parser.h"
#include "cli/help.h"
#include "cli/sweep_command.h"
#include "cli/workload_command.h"
#include "engine/base/text.h"
#include "engine/cluster/launch.h"
#include "engine/run/run_flags.h"
#include "runner/credentials.h"
#include "runner/launcher.h"
#include "workloads/registry.h"

namespace stoker {
namespace {

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

Outcome help_outcome(const std::string& text) { return {.document = {{"help", text}}, .text = text}; }

[[noreturn]] void refuse_command(const std::vector<std::string>& words) {
  if (workload_named(words[0]) != nullptr) {
    throw Refusal(
        fmt::format("{} needs a division first.", words[0]),
        fmt::format("Write `stoker whatif {} ...` to try anything, or closed or open to follow the rules.",
                    words[0]));
  }
  std::vector<std::string> names = division_names();
  std::vector<std::string> family;
  for (const Command& command : all_commands()) {
    names.push_back(command.name);
    if (command.name.starts_with(lower(words[0]) + " ")) family.push_back(command.name);
  }
  const std::string typed = !family.empty() && words.size() > 1 ? words[0] + " " + words[1] : words[0];
  throw Refusal(fmt::format("unknown command '{}'.", printable(typed)),
                suggest(typed, family.empty() ? names : family) + " See `stoker --help`.");
}

std::string help_for(std::vector<std::string> words) {
  std::erase_if(words, asks_for_help);
  if (!words.empty() && words[0] == "all") return full_help();
  if (!words.empty() && is_division(words[0])) words.erase(words.begin());
  if (const Workload* workload = words.empty() ? nullptr : workload_named(words[0]))
    return workload_help(*workload);
  const Command* command = command_named(words);
  return command != nullptr ? command_help(*command) : general_help();
}

}  // namespace

Outcome dispatch(const std::vector<std::string>& given) {
  std::vector<std::string> words = given;
  // Flags such as --json may stand before the command.
  const auto first_word = std::ranges::find_if(
      words, [](const std::string& word) { return !word.starts_with('-') || word == "--version"; });
  std::rotate(words.begin(), first_word, words.end());
  if (!words.empty() && words[0] == "--version") words[0] = "version";
  if (words.empty()) return {.verdict = Verdict::refused, .text = general_help()};
  if (words[0] == "help") return help_outcome(help_for({words.begin() + 1, words.end()}));
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), asks_for_help))
    return help_outcome(help_for(words));

  const bool as_json = *read_output_switches(words).json;
  if (is_division(words[0])) {
    Request request = parse_request(words);
    if (launch_briefing()) {
      serve_launcher(request);
      return {};
    }
    join_launched_ranks();
    return with_live_feed(request.options, as_json, [&](LiveFeed* live) {
      return RunFlags(request).sweep.given() ? run_sweep(request, live) : run_request(request, live);
    });
  }
  const Command* command = command_named(words);
  if (command == nullptr) refuse_command(words);
  Invocation invocation = parse_arguments(std::span(words).subspan(split(command->name, " ").size()),
                                          command->options, {}, command->name);
  Options given_words = invocation.options;
  for (const std::string& operand : invocation.operands) {
    if (!command->runs_its_operands) given_words.add(std::string("an operand"), operand);
  }
  refuse_credentials(given_words);
  check_operands(*command, invocation);
  return with_live_feed(invocation.options, as_json, [&](LiveFeed* live) {
    invocation.live = live;
    return command->run(invocation);
  });
}

}  // namespace stoker
