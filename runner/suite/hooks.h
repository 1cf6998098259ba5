#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/base/value.h"

// A suite's `before` and `after`: the user's commands around its runs.
namespace stoker::suite {

struct Suite;

struct Hooks {
  std::string before;  ///< for /bin/sh; empty if there is none
  std::string after;
  bool keeps_output = false;
  double timeout_s = 0;
  std::string folder;  ///< the suite file's, in which they run
};
Hooks read_hooks(const Value& keys, const std::string& base_folder);

/// A command that a rehearsal does not run, since it may take the storage down.
struct UntriedCommand {
  std::string text;
  std::string folder;  ///< in which it would run
};
/// Refuses if the shell cannot read it, or cannot find its first program. Runs none of it.
void check_untried(const UntriedCommand& command);

/// Runs `before`, `work` and `after`, and returns why `after` failed. Refuses in place of `work` if `before`
/// fails. `after` runs whatever happened, since it may undo what `before` did.
std::optional<std::string> between_hooks(const Suite& suite, const std::function<void()>& work);

}  // namespace stoker::suite
