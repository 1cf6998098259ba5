#include "runner/probes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <memory>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/log_relay.h"
#include "engine/base/private_text.h"
#include "engine/base/process.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "runner/live_run.h"

namespace stoker {
namespace {

const FindingKind kProbeFailed{"probe_failed", Effect::informs,
                               "A `--probe` command left gaps in its record."};

constexpr double kProbeTimeoutS = 10;

bool is_probe_name(std::string_view name) {
  return !name.empty() && name[0] != '-' &&
         lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string::npos;
}

/// No message quotes a word, since any part of it may be a secret.
std::vector<std::pair<std::string, std::string>> named_commands(const Value& flag) {
  constexpr size_t kMostProbes = 64;
  constexpr size_t kLongestName = 64;
  std::vector<std::pair<std::string, std::string>> named;
  for (const Value& item : flag.items()) {
    const std::string word = item.text();
    const size_t equals = word.find('=');
    if (equals == std::string::npos || !is_probe_name(word.substr(0, equals)) || equals > kLongestName ||
        trim(word.substr(equals + 1)).empty()) {
      item.refuse("must be NAME=COMMAND.",
                  "Quote the command, and make the name of letters, digits, '.', '_' and '-', as in "
                  "--probe 'array_cpu=ssh array cpu-percent'.");
    }
    const std::string name = word.substr(0, equals);
    if (std::ranges::count(named, name, &std::pair<std::string, std::string>::first) > 0)
      item.refuse(fmt::format("names '{}' twice.", name), "Give each command a name of its own.");
    named.emplace_back(name, word.substr(equals + 1));
  }
  if (named.size() > kMostProbes) flag.refuse("names more than 64 commands.", "Leave some out.");
  return named;
}

/// "42", "42%" or "42.5 °C". Two numbers are no answer, and neither is "1,5".
std::optional<double> only_number_in(const std::string& output) {
  const std::string text(trim(normalize_text(output)));
  const size_t end = std::min(text.find_first_of("% \t\n"), text.size());
  return text.find_first_of("0123456789", end) == std::string::npos ? parse_number(text.substr(0, end))
                                                                    : std::nullopt;
}

}  // namespace

struct ProbeRecorder::Command {
  std::string name;
  std::string text;
  std::unique_ptr<Process> process;
  double asked_s = -1;
  bool floods = false;
  bool has_answered = false;
  std::string first_failure;
};

void check_probe_flag(const Value& flag) { named_commands(flag); }

ProbeRecorder::ProbeRecorder(const Value& flag, LiveFeed* feed) : feed_(feed), started_(unix_time()) {
  for (const auto& [name, text] : named_commands(flag)) commands_.push_back({.name = name, .text = text});
  if (!commands_.empty()) thread_ = std::jthread([this](const std::stop_token& stop) { record(stop); });
}

ProbeRecorder::~ProbeRecorder() = default;

void ProbeRecorder::record(const std::stop_token& stop) {
  constexpr double kLookEveryS = 0.05;
  const TimePoint origin = std::chrono::steady_clock::now();
  const auto elapsed_s = [origin] { return to_seconds(std::chrono::steady_clock::now() - origin); };
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock asleep(mutex);
  while (!stop.stop_requested()) {
    const double now_s = elapsed_s();
    double wake_s = std::floor(now_s) + 1;
    for (Command& command : commands_) {
      try {
        if (command.process) collect(command, now_s);
        if (!command.process && !command.floods && std::floor(now_s) > std::floor(command.asked_s)) {
          command.asked_s = now_s;
          ProcessSpec spec = shell_command(command.text);
          spec.capture_errors = true;
          spec.ends_its_group = true;
          command.process = std::make_unique<Process>(spec);
        }
      } catch (const std::exception&) {
        fail(command, "could not be started");
      }
      if (command.process) wake_s = std::min(wake_s, now_s + kLookEveryS);
    }
    stopped.wait_until(asleep, stop, origin + from_seconds(wake_s), [] { return false; });
  }
  for (Command& command : commands_) {
    if (command.process) collect(command, elapsed_s());
    command.process.reset();
  }
}

void ProbeRecorder::collect(Command& command, double now_s) {
  command.floods = command.process->bytes_written() > kMiB;
  if (command.floods) return fail(command, "printed more than 1 MiB, so it was not asked again");
  const std::optional<ProcessOutcome> outcome = command.process->poll();
  if (!outcome) {
    if (now_s - command.asked_s > kProbeTimeoutS)
      fail(command, fmt::format("gave no answer in {:g} s", kProbeTimeoutS));
    return;
  }
  if (outcome->exit_code != 0)
    return fail(command, fmt::format("ended with code {}", outcome->exit_code), outcome->errors);
  const std::optional<double> number = only_number_in(outcome->output);
  if (!number) return fail(command, "printed something other than one number", outcome->output);
  command.process.reset();
  command.has_answered = true;
  // A command that takes seconds, such as one that measures over them, speaks for each.
  const auto first = static_cast<int64_t>(command.asked_s);
  for (int64_t second = first; second < std::max(first + 1, static_cast<int64_t>(now_s)); ++second)
    numbers_.add(second, {{Gauge::probe, command.name, *number}});
  if (feed_ != nullptr) feed_->show_probe(command.name, number);
}

void ProbeRecorder::fail(Command& command, const std::string& how, const std::string& printed) {
  command.process.reset();
  if (feed_ != nullptr) feed_->show_probe(command.name, std::nullopt);
  if (!command.first_failure.empty()) return;
  command.first_failure = how;
  const std::string said = last_words(printed, command.text).substr(0, 200);
  log::warn_unsaved(fmt::format("the probe {} {}{}", command.name, how, said.empty() ? "." : ": " + said));
}

void ProbeRecorder::finish(Evidence& evidence) {
  if (!thread_.joinable()) return;
  thread_.request_stop();
  thread_.join();
  if (evidence.ranks.empty() || evidence.ranks[0].phases.empty()) return;
  Telemetry placed;
  std::vector<std::string> problems;
  for (const Command& command : commands_) {
    placed.series.push_back({Gauge::probe, command.name, {}, {}});
    if (!command.first_failure.empty() || !command.has_answered) {
      problems.push_back(fmt::format(
          "{} {}", command.name,
          command.first_failure.empty() ? "had not answered by the end of the run" : command.first_failure));
    }
  }
  placed.append(numbers_, started_ - evidence.ranks[0].origin);
  evidence.probes = placed;
  if (problems.empty()) return;
  evidence.ranks[0].findings.push_back(
      {kProbeFailed, fmt::format("The probe {}. Its record has gaps; the run's figures stand. Check that the "
                                 "command prints one number and ends by itself.",
                                 join(problems, "; the probe "))});
}

}  // namespace stoker
