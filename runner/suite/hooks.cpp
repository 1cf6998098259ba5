#include "runner/suite/hooks.h"

#include <fmt/core.h>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/log.h"
#include "engine/base/log_relay.h"
#include "engine/base/private_text.h"
#include "engine/base/process.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/base/units.h"
#include "engine/record/tree.h"
#include "runner/suite/suite.h"

namespace stoker::suite {
namespace {

/// No message quotes it, since any part of it may be a secret.
std::string read_hook(const Value& key) {
  if (!key) return {};
  if (key.kind() != Value::Kind::scalar || trim(key.text()).empty())
    key.refuse("must be one command for the shell.", "Put it in quotes, and join several with && or lines.");
  if (assigns_credential(key.text()))
    key.refuse("holds a credential, which anyone on this host could see.", "Export it, and write $NAME.");
  return key.text();
}

void keep_output(const Suite& suite, const char* name, const std::string& command,
                 const std::string& printed) {
  std::string path;
  for (int later = 0; path.empty() || path_exists(path); ++later) {
    path = fmt::format("{}/logs/{}-{}-{}-{}.txt", suite.results_dir, folder_name(suite.system),
                       folder_name(suite.name), folder_stamp(unix_time() + later), name);
  }
  // The cut is at the end of a line, so that it splits no secret.
  const std::string_view kept =
      std::string_view(printed).substr(0, printed.size() > kMiB ? printed.rfind('\n', kMiB) + 1 : kMiB);
  make_folders(parent_path(path));
  write_file(path, hide_echoes(kept, command));
  log::info(fmt::format("Kept what it printed in {}", path));
}

std::optional<std::string> run_hook(const Suite& suite, const char* name, const std::string& command,
                                    bool finish_if_interrupted) {
  if (command.empty()) return std::nullopt;
  const Hooks& hooks = suite.hooks;
  log::info(fmt::format("Running the suite's `{}` command, {}", name, hide_command(command)));
  ProcessSpec spec = shell_command("cd \"$STOKER_SUITE_DIR\" || exit\n" + command);
  spec.environment = {"STOKER_SUITE_DIR=" + hooks.folder, "STOKER_RESULTS_DIR=" + suite.results_dir};
  spec.capture_errors = true;
  try {
    const ProcessOutcome outcome = run_process(spec, hooks.timeout_s, finish_if_interrupted);
    if (hooks.keeps_output) keep_output(suite, name, command, outcome.output + outcome.errors);
    if (outcome.exit_code == 0) return std::nullopt;
    if (!trim(outcome.errors).empty())
      log::warn_unsaved(fmt::format("the `{}` command said: {}", name, last_words(outcome.errors, command)));
    return outcome.timed_out
               ? fmt::format("the suite's `{}` command was killed after {}; `hook_timeout` sets that.", name,
                             format_seconds(hooks.timeout_s))
               : fmt::format("the suite's `{}` command ended with code {}.", name, outcome.exit_code);
  } catch (const Failure& failure) {
    return fmt::format("the suite's `{}` command: {}", name, failure.what());
  }
}

}  // namespace

Hooks read_hooks(const Value& keys, const std::string& base_folder) {
  constexpr double kUsualTimeoutS = 600;
  Hooks hooks = {.before = read_hook(keys["before"]),
                 .after = read_hook(keys["after"]),
                 .keeps_output = keys["keep_output"].boolean_or(false),
                 .timeout_s = keys["hook_timeout"].seconds_or(kUsualTimeoutS),
                 .folder = base_folder};
  if (hooks.timeout_s <= 0) keys["hook_timeout"].refuse("must be above 0.", "Give a time, such as 10min.");
  return hooks;
}

void check_untried(const UntriedCommand& command) {
  const std::string shown = hide_command(command.text);
  const ProcessOutcome parsed =
      run_process({.arguments = {"/bin/sh", "-n", "-c", "--", command.text}, .capture_errors = true});
  if (parsed.exit_code != 0) {
    throw Refusal(fmt::format("/bin/sh cannot read the command {}: {}", shown,
                              printable(last_words(parsed.errors, command.text))),
                  "Correct it, or put it in a script.");
  }
  constexpr const char* kFind =
      R"sh(cd "$1" && case $2 in */*) test -f "$2" && test -x "$2" ;; *) command -v "$2" ;; esac)sh";
  const std::string program = split(shown, " ").front();
  if (run_process(
          {.arguments = {"/bin/sh", "-c", kFind, "sh", command.folder, program}, .capture_errors = true})
          .exit_code != 0) {
    throw Refusal(fmt::format("a command begins with {}, which is no program in {} or on the PATH.", program,
                              printable(absolute_path(command.folder))),
                  "Correct its name, or make it executable.");
  }
}

std::optional<std::string> between_hooks(const Suite& suite, const std::function<void()>& work) {
  const auto run_after = [&suite] { return run_hook(suite, "after", suite.hooks.after, true); };
  try {
    if (const auto failure = run_hook(suite, "before", suite.hooks.before, false)) {
      throw_if_interrupted();
      throw Refusal(*failure, "No workload has run. Check that the command works by hand, without a prompt.");
    }
    work();
  } catch (const std::exception&) {
    if (const auto failure = run_after()) log::warn(*failure);
    throw;
  }
  return run_after();
}

}  // namespace stoker::suite
