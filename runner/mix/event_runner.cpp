#include "runner/mix/event_runner.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/log_relay.h"
#include "engine/base/private_text.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker::mix {
namespace {

/// $0 is the folder, and the other arguments are the undo commands. Each line of input lists those that are
/// owed. The input ends when Stoker and every command under way have ended.
constexpr const char* kGuardScript = R"(owed=
while read -r line; do owed=$line; done
cd "$0"
for n in $owed; do eval "undo=\${$n}"; /bin/sh -c -- "$undo" </dev/null; done)";

/// Stays until the command has ended, and so holds the guard's input open: it is this shell's standard input.
/// What the command leaves running does not inherit that.
constexpr const char* kCommandScript =
    R"(trap : TERM; cd "$0" && (exec /bin/sh -c -- "$1" </dev/null 2>&1); exit $?)";

/// What a command gets to end by itself in a hurry, and then to obey SIGTERM.
constexpr double kCommandGraceS = 5;
constexpr auto kReapEvery = std::chrono::milliseconds(10);

}  // namespace

EventRunner::EventRunner(const Mix& mix, Stage& stage)
    : stage_(stage),
      events_(mix.events),
      folder_(mix.folder),
      states_(mix.events.size()),
      end_s_(mix.duration_s) {
  ProcessSpec guard = {.arguments = {"/bin/sh", "-c", kGuardScript, folder_}, .capture_errors = true};
  for (const Event& event : events_) {
    records_.push_back({event.at_s,
                        event.phase,
                        {.command = hide_command(event.run)},
                        {.command = hide_command(event.undo)},
                        {.command = hide_command(event.until)},
                        event.entry,
                        event.round});
    guard.arguments.push_back(event.undo);
  }
  if (std::ranges::all_of(events_, &std::string::empty, &Event::undo)) return;
  int ends[2] = {-1, -1};
  if (pipe2(ends, O_CLOEXEC) != 0) throw Failure("cannot make a pipe: " + errno_text(errno) + ".");
  const Descriptor input(ends[0]);
  guard_line_ = Descriptor(ends[1]);
  guard.input = input.get();
  guard_ = std::make_unique<Process>(guard);
}

// If an exception kept finish() from its work, the guard does it.
EventRunner::~EventRunner() {
  constexpr double kLongestUndoS = 3600;
  running_.clear();
  guard_line_ = Descriptor();
  if (guard_) guard_->poll(kLongestUndoS);
}

bool EventRunner::owes_undo(size_t event) const {
  const EventRecord& record = records_[event];
  return record.run.started_s && !record.undo.command.empty() && !record.undo.started_s;
}

bool EventRunner::awaits_until(size_t event) const {
  return states_[event].begun && !events_[event].until.empty() && !records_[event].until.ended_s;
}

bool EventRunner::has_more() const {
  for (size_t event = 0; event < events_.size() && !overran_ && now_s() < end_s_; ++event) {
    if (!states_[event].begun || awaits_until(event)) return true;
  }
  return false;
}

bool EventRunner::acts_within(double seconds) const {
  for (size_t event = 0; event < events_.size(); ++event) {
    const Event& own = events_[event];
    std::optional<double> at_s = states_[event].begun ? std::nullopt : due_s(event);
    if (own.undo_at_s && owes_undo(event)) at_s = *own.undo_at_s + records_[event].at_s - own.at_s;
    if (at_s && *at_s <= now_s() + seconds && *at_s < end_s_) return true;
  }
  return std::ranges::any_of(running_, [](const Running& running) { return running.role != Role::until; });
}

std::vector<EventRecord> EventRunner::records() const {
  std::vector<EventRecord> begun;
  for (size_t event = 0; event < events_.size(); ++event) {
    if (states_[event].begun) begun.push_back(records_[event]);
  }
  std::ranges::stable_sort(begun, {}, &EventRecord::at_s);
  return begun;
}

const std::string& EventRunner::text_of(size_t event, Role role) const {
  const Event& own = events_[event];
  return role == Role::run ? own.run : role == Role::undo ? own.undo : own.until;
}

CommandRecord& EventRunner::record_of(size_t event, Role role) {
  EventRecord& own = records_[event];
  return role == Role::run ? own.run : role == Role::undo ? own.undo : own.until;
}

void EventRunner::brief_guard() {
  if (!guard_) return;
  std::string owed;
  for (size_t event = events_.size(); event-- > 0;)
    owed += owes_undo(event) ? fmt::format("{} ", event + 1) : "";
  owed += "\n";
  if (write(guard_line_.get(), owed.data(), owed.size()) != std::ssize(owed))
    log::warn("The guard of the undo commands has ended: they will not run if Stoker is killed.");
}

// The guard hears of a debt before it is made, and of its payment afterwards.
void EventRunner::start(size_t event, Role role) {
  CommandRecord& record = record_of(event, role);
  const bool is_first_try = !record.started_s;
  if (is_first_try) record.started_s = now_s();
  if (role == Role::run) brief_guard();
  // An undo need not wait for a command that only looks.
  const ProcessSpec spec = {.arguments = {"/bin/sh", "-c", kCommandScript, folder_, text_of(event, role)},
                            .capture_errors = true,
                            .input = role == Role::until ? -1 : guard_line_.get()};
  running_.push_back({.event = event, .role = role, .process = std::make_unique<Process>(spec)});
  if (role == Role::undo) brief_guard();
  const char* verb = role == Role::run ? "running" : role == Role::undo ? "undoing with" : "waiting for";
  if (is_first_try) log::info(fmt::format("At {:.1f} s: {} {}", now_s(), verb, record.command));
}

std::optional<double> EventRunner::due_s(size_t event) const {
  const Event& own = events_[event];
  if (!own.waits_for) return own.at_s;
  if (!states_[*own.waits_for].begun) return std::nullopt;
  const EventRecord& before = records_[*own.waits_for];
  const bool is_next_round = own.round > 1;
  double over_s = before.at_s;
  for (const CommandRecord* command : {&before.run, &before.until, &before.undo}) {
    if (command->command.empty() || (command == &before.undo && !is_next_round)) continue;
    if (!command->ended_s) return std::nullopt;
    over_s = std::max(over_s, *command->ended_s);
  }
  return is_next_round ? std::max(over_s, before.at_s + own.after_s) : over_s + own.after_s;
}

// Figures are kept by the second, so the last one must be whole.
void EventRunner::end_mix_at(double at_s) { end_s_ = std::min(end_s_, std::ceil(at_s)); }

void EventRunner::begin_event(size_t event, double at_s) {
  const Event& own = events_[event];
  for (size_t other = 0; other < events_.size() && !own.phase.empty(); ++other)
    overran_ = overran_ || awaits_until(other);
  if (overran_) return end_mix_at(at_s);
  states_[event].begun = true;
  records_[event].at_s = at_s;
  if (own.end_after_s) end_mix_at(at_s + *own.end_after_s);
  if (!own.phase.empty()) {
    phase_ = own.phase;
    log::info(fmt::format("At {:.1f} s: the phase {} begins", at_s, phase_));
  }
  if (!own.run.empty()) start(event, Role::run);
}

void EventRunner::follow_until(size_t event) {
  const Event& own = events_[event];
  const EventRecord& record = records_[event];
  if (own.limit_s && now_s() >= record.at_s + *own.limit_s) {
    overran_ = true;
    return end_mix_at(record.at_s + *own.limit_s);
  }
  std::optional<double>& next_try_s = states_[event].next_try_s;
  if (!next_try_s || now_s() < *next_try_s || (!own.run.empty() && !record.run.ended_s)) return;
  next_try_s.reset();
  start(event, Role::until);
}

void EventRunner::advance() {
  reap();
  for (size_t event = 0; event < events_.size(); ++event) {
    const Event& own = events_[event];
    const double late_s = records_[event].at_s - own.at_s;
    if (own.undo_at_s && now_s() >= *own.undo_at_s + late_s && owes_undo(event) &&
        records_[event].run.ended_s)
      start(event, Role::undo);
    if (!failures_.empty() || overran_) continue;
    const std::optional<double> at_s = states_[event].begun ? std::nullopt : due_s(event);
    if (at_s && now_s() >= *at_s && *at_s < end_s_) begin_event(event, *at_s);
    if (awaits_until(event) && now_s() < end_s_) follow_until(event);
  }
  // An answer that comes too late must not make the phase look finished.
  if (overran_ || now_s() >= end_s_)
    std::erase_if(running_, [](const Running& running) { return running.role == Role::until; });
}

void EventRunner::end_early(Running& running, const std::string& why) const {
  if (!running.why_ended.empty()) return;
  running.why_ended = why;
  running.kill_at_s = now_s() + kCommandGraceS;
  running.process->send_signal(SIGTERM);
}

void EventRunner::reap() {
  for (Running& running : running_) {
    const double took_s = now_s() - record_of(running.event, running.role).started_s.value_or(0);
    const double timeout_s = events_[running.event].timeout_s;
    std::optional<ProcessOutcome> outcome = running.process->poll();
    if (!outcome && running.role != Role::until && took_s > timeout_s)
      end_early(running, "was still running after its timeout of " + format_seconds(timeout_s));
    if (!outcome && !running.why_ended.empty() && now_s() > running.kill_at_s)
      outcome = ProcessOutcome{.exit_code = 128 + SIGKILL, .output = running.process->output_from(0)};
    if (!outcome) continue;
    running.process.reset();
    conclude(running, *outcome);
  }
  std::erase_if(running_, [](const Running& running) { return !running.process; });
}

void EventRunner::conclude(const Running& running, const ProcessOutcome& outcome) {
  CommandRecord& record = record_of(running.event, running.role);
  // With these the shell says that it cannot run the command. Any other code is a "not yet".
  const bool cannot_run = outcome.exit_code == 126 || outcome.exit_code == 127;
  if (running.role == Role::until && outcome.exit_code != 0 && !cannot_run) {
    // Often enough to know the phase's length within a hundredth.
    states_[running.event].next_try_s =
        now_s() + std::clamp((now_s() - records_[running.event].at_s) / 100, 0.2, 5.0);
    return;
  }
  const bool undoes = running.role == Role::undo;
  record.ended_s = now_s();
  record.exit_code = outcome.exit_code;
  if (outcome.exit_code == 0 && running.why_ended.empty()) return;
  const std::string said = last_words(outcome.output + outcome.errors, text_of(running.event, running.role));
  if (!said.empty()) log::warn_unsaved(fmt::format("`{}` said: {}", record.command, said));
  failures_.push_back(fmt::format(
      "the {} `{}` of the event at {} {}.\n{}",
      undoes                        ? "undo command"
      : running.role == Role::until ? "`until` command"
                                    : "command",
      record.command, format_seconds(records_[running.event].at_s),
      running.why_ended.empty() ? fmt::format("ended with code {}", outcome.exit_code) : running.why_ended,
      undoes ? "The storage may still be as the event left it: check it by hand."
             : "Make it work by hand, and run the mix again."));
}

void EventRunner::finish(bool in_a_hurry) {
  const double patient_until_s = now_s() + kCommandGraceS;
  std::erase_if(running_, [](const Running& running) { return running.role == Role::until; });
  if (reap(); !running_.empty()) log::info("Waiting for the events' commands to end.");
  for (; !running_.empty(); reap()) {
    for (Running& running : running_) {
      if ((in_a_hurry || stop_signal() != 0) && running.role == Role::run && now_s() > patient_until_s)
        end_early(running, "was cut short");
    }
    stage_.wait(kReapEvery);
  }
  for (size_t event = events_.size(); event-- > 0;) {
    if (owes_undo(event)) start(event, Role::undo);
    for (; !running_.empty(); reap()) stage_.wait(kReapEvery);
  }
}

}  // namespace stoker::mix
