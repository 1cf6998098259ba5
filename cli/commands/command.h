#pragma once

#include <string>
#include <vector>

#include "engine/base/settings.h"
#include "engine/record/verdict.h"

namespace stoker {

class LiveFeed;

struct Invocation {
  std::vector<std::string> operands;
  Options options;
  LiveFeed* live = nullptr;  ///< for a command that has live_options(), if they were given
};

/// What a command hands back. main() prints `text`, or with --json the rest, and exits with the verdict.
struct Outcome {
  Verdict verdict = Verdict::pass;
  std::vector<Finding> findings;
  /// Top-level keys, such as `metrics` or `rows`. They are laid over format_version, verdict and findings.
  Json document = Json::object();
  std::string text;
  bool text_goes_to_errors = false;  ///< since --live has standard output
  std::optional<int> exit_code;      ///< of a program that it ran, in place of the verdict's
};

/// One command other than a workload. It may throw a Refusal or a Failure, and never prints to stdout.
struct Command {
  std::string name;  ///< one or two words: "report", "system show"
  std::string summary;
  /// As --help shows them, and as they are checked: "DIR", "ORG [DIR]", "DIR DIR...".
  std::string operands;
  std::vector<OptionSpec> options;  ///< beside --json, --quiet and --verbose
  std::string examples;
  Outcome (*run)(const Invocation& invocation) = nullptr;
  bool runs_its_operands = false;  ///< they are another program's words, and are neither judged nor kept
};

/// In the order that --help lists them.
const std::vector<Command>& all_commands();

}  // namespace stoker
