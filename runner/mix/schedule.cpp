#include "runner/mix/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/base/private_text.h"
#include "engine/base/process.h"
#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/slo.h"

namespace stoker::mix {
namespace {

constexpr size_t kMostEvents = 200;

double read_moment(const Value& value, double duration_s) {
  const double moment_s = read_time(value, 0);
  if (moment_s >= duration_s) {
    value.refuse(
        fmt::format("is {}, but the run ends at {}.", format_seconds(moment_s), format_seconds(duration_s)),
        "Move it earlier, or raise the mix's duration.");
  }
  return moment_s;
}

/// A slip in an undo command must not come to light when the controller is already down.
std::string read_shell_line(const Value& value) {
  if (!value && value.key().empty()) return {};
  std::string line(trim(value.text_or("")));
  if (line.empty() || line.find('\0') != std::string::npos)
    value.refuse("is no command.", "Give one, or leave the key out.");
  const ProcessOutcome parsed =
      run_process({.arguments = {"/bin/sh", "-n", "-c", "--", line}, .capture_errors = true});
  if (parsed.exit_code != 0) {
    value.refuse(fmt::format("is not a command that /bin/sh can read: {}",
                             printable(hide_echoes(trim(parsed.errors), line))),
                 "Correct it, or put it in a script.");
  }
  return line;
}

std::optional<double> read_optional_time(const Value& value, double least_s) {
  return value ? std::optional(read_time(value, least_s)) : std::nullopt;
}

/// An event without `at` follows the one above it, which is `before`.
void read_start(const Value& entry, const Event* before, double duration_s, Event& event) {
  const Value after = entry["after"];
  if (after && entry["at"]) after.refuse("cannot stand beside `at`.", "Keep one of them.");
  if (after && before == nullptr) after.refuse("has no event above it to follow.", "Use `at`.");
  if (entry["at"] || before == nullptr || (!after && before->until.empty())) {
    event.at_s = read_moment(entry["at"], duration_s);
    return;
  }
  event.waits_for = 0;  // Which one is known once they are in order.
  event.after_s = read_optional_time(after, 0).value_or(0);
  event.at_s = before->at_s + (before->until.empty() ? 0 : 1) + event.after_s;
  if (event.at_s >= duration_s)
    entry.refuse("would come after the run's end.", "Move it earlier, or raise the mix's duration.");
}

Event read_event(const Value& entry, const Event* before, double duration_s) {
  constexpr double kUsualTimeoutS = 600;
  entry.allow_keys({"at", "after", "phase", "run", "undo", "undo_at", "timeout", "until", "limit", "repeat",
                    "every", "end_after"});
  Event event = {.phase = entry["phase"] ? read_plain_name(entry["phase"]) : "",
                 .run = read_shell_line(entry["run"]),
                 .undo = read_shell_line(entry["undo"]),
                 .timeout_s = read_optional_time(entry["timeout"], 0.1).value_or(kUsualTimeoutS),
                 .until = read_shell_line(entry["until"]),
                 .limit_s = read_optional_time(entry["limit"], 1),
                 .end_after_s = read_optional_time(entry["end_after"], 1),
                 .entry = before != nullptr ? before->entry + 1 : 1};
  read_start(entry, before, duration_s, event);
  if (event.run.empty() && !event.undo.empty())
    entry["undo"].refuse("has nothing to undo.", "Give the event a `run` command.");
  if (event.run.empty() && event.phase.empty())
    entry.refuse("does nothing.", "Give it a `phase` to begin, a command to `run`, or both.");
  if (event.phase.empty() && !event.until.empty())
    entry["until"].refuse("has no phase to end.", "Give the event a `phase`.");
  if (event.limit_s && event.until.empty())
    entry["limit"].refuse("has no `until` to limit.", "For `run` and `undo`, use `timeout`.");
  if (const Value undo_at = entry["undo_at"]) {
    event.undo_at_s = read_moment(undo_at, duration_s);
    if (event.undo.empty()) undo_at.refuse("has no command.", "Give the event an `undo`.");
    if (event.waits_for) undo_at.refuse("needs `at`.", "Or give the command to a later event, as its `run`.");
    if (event.undo_at_s <= event.at_s)
      undo_at.refuse("is not after the event.", "Count it from the start of the run, like `at`.");
  }
  return event;
}

/// All rounds lie in the phase that the first begins.
std::vector<Event> rounds_of(const Value& entry, Event event, double duration_s) {
  if (!entry["repeat"] && !entry["every"]) return {event};
  const int64_t rounds = entry["repeat"].integer(1, kMostEvents);
  const double every_s = read_time(entry["every"], 1);
  if (event.run.empty()) entry["repeat"].refuse("has no command to repeat.", "Give the event a `run`.");
  if (!event.undo.empty() && event.undo_at_s.value_or(duration_s) >= event.at_s + every_s && rounds > 1) {
    entry["undo"].refuse("must come before the next round.",
                         "Give the time of the first round's undo as `undo_at`, or raise `every`.");
  }
  const double last_s = event.undo_at_s.value_or(event.at_s) + static_cast<double>(rounds - 1) * every_s;
  if (last_s + 1 > duration_s) {
    entry["repeat"].refuse(fmt::format("goes on until {}, but the run ends at {}.",
                                       format_seconds(last_s + 1), format_seconds(duration_s)),
                           "Lower it, or raise the mix's duration.");
  }
  std::vector<Event> all;
  for (event.round = 1; event.round <= rounds; ++event.round) {
    all.push_back(event);
    if (event.round < rounds) all.back().end_after_s.reset();
    event.phase.clear();
    event.waits_for = 0;
    event.after_s = every_s;
    event.at_s += every_s;
    if (event.undo_at_s) *event.undo_at_s += every_s;
  }
  return all;
}

/// Figures are kept by the second, so a shorter phase would have none.
void check_phase(const Value& entry, const Event& event, const std::vector<Event>& earlier,
                 double duration_s) {
  const bool is_first = same_name(event.phase, kFirstPhase);
  if (is_first && event.at_s > 0)
    entry["phase"].refuse("is the name of the time before any event.", "Call it `recovered`, for example.");
  bool too_short = duration_s - event.at_s < 1 || (event.at_s > 0 && event.at_s < 1);
  for (const Event& other : earlier) {
    if (same_name(other.phase, event.phase))
      entry["phase"].refuse("is used twice.", "Give each phase its own name.");
    // When a phase that waits for a command begins is not known yet.
    const bool both_known = event.waits_for.has_value() || !other.waits_for;
    too_short = too_short || (both_known && !other.phase.empty() && std::abs(other.at_s - event.at_s) < 1);
    if (other.round > 1 && event.at_s > other.at_s - other.after_s && event.at_s <= other.at_s) {
      entry.refuse("begins a phase between the rounds of a repeated event.",
                   "The rounds make one phase: begin this one after the last.");
    }
  }
  if (too_short) entry.refuse("leaves a phase of under a second.", "Move the events further apart.");
}

/// What follows an `until` when the file names nothing.
Event phase_after(const Event& last, const std::string& ended, const Value& list) {
  constexpr const char* kUsualName = "recovered";
  const bool taken = std::ranges::any_of(list.items(), [&](const Value& entry) {
    return entry.kind() == Value::Kind::map && same_name(trim(entry["phase"].text_or("")), kUsualName);
  });
  return {.at_s = last.at_s + 1,
          .phase = taken ? "after_" + ended : kUsualName,
          .waits_for = 0,
          .entry = last.entry + 1};
}

/// Sorts them by time, and points each that waits at the one before it in the file.
void put_in_order(std::vector<Event>& events) {
  std::vector<size_t> order(events.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) { return events[index].at_s; });
  std::vector<Event> sorted;
  for (const size_t index : order) {
    Event& event = sorted.emplace_back(events[index]);
    if (event.waits_for) event.waits_for = std::ranges::find(order, index - 1) - order.begin();
  }
  events = std::move(sorted);
}

}  // namespace

double read_time(const Value& value, double least_s) {
  constexpr double kLongestS = 30 * 86400.0;
  // Zero is the same in every unit.
  const double seconds = value && value.text() == "0" ? 0 : quantity(value, Dimension::seconds);
  if (seconds < least_s || seconds > kLongestS) {
    value.refuse(fmt::format("is {}.", format_seconds(seconds)),
                 fmt::format("Give a time from {} to 30 days.", format_seconds(least_s)));
  }
  return seconds;
}

std::string read_plain_name(const Value& value) {
  constexpr size_t kLongestName = 40;
  std::string name = lower(trim(value.text()));
  if (name.empty() || name.size() > kLongestName ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != std::string::npos) {
    value.refuse("is not a plain name.", "Use up to 40 letters, digits, '_' and '-'.");
  }
  return name;
}

std::vector<Event> read_events(const Value& list, double duration_s) {
  const std::vector<Value> entries = list.items();
  std::vector<Event> events;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Value& entry = entries[i];
    if (events.size() > kMostEvents) break;
    const Event event = read_event(entry, events.empty() ? nullptr : &events.back(), duration_s);
    if (!event.phase.empty()) check_phase(entry, event, events, duration_s);
    if (event.end_after_s && (i + 1 < entries.size() || !event.until.empty()))
      entry["end_after"].refuse("would cut off what follows.", "Give it to a last event, with no `until`.");
    std::ranges::move(rounds_of(entry, event, duration_s), std::back_inserter(events));
    if (event.until.empty()) continue;
    const Value next = i + 1 < entries.size() ? entries[i + 1] : Value();
    const bool names_next = next.kind() == Value::Kind::map && next["phase"] && !next["at"] && !next["after"];
    if (!names_next) events.push_back(phase_after(events.back(), event.phase, list));
    if (!names_next && next && !next["at"] && !next["after"])
      next.refuse("follows an `until`, but names no phase.", "Give it a `phase`, or `after: 0`.");
  }
  if (events.size() > kMostEvents) list.refuse("has more than 200 events and rounds.", "Split the mix.");
  put_in_order(events);
  return events;
}

std::vector<std::string> read_slos(const Value& list, const Member& member, const Mix& mix) {
  Record outline = {.duration_s = mix.duration_s};
  std::vector<std::string> phases;
  for (const Event& event : mix.events) {
    outline.events.push_back({.at_s = event.at_s, .phase = event.phase});
    // A command decides when these begin or end.
    if (!event.phase.empty() && (event.waits_for || !event.until.empty())) phases.push_back(event.phase);
  }
  for (const NamedSpan& phase : phases_of(outline)) {
    if (phase.span.within({member.start_s, member.start_s + member.duration_s}).length_s() > 0)
      phases.push_back(phase.name);
  }
  std::vector<std::string> texts;
  for (const Value& line : list.items()) {
    const Slo slo = read_slo(line, member.run.workload);
    for (const std::string& named : slo.phases) {
      if (std::ranges::any_of(phases, [&](const std::string& own) { return same_name(own, named); }))
        continue;
      line.refuse(
          fmt::format("names '{}', which is no phase that {} runs in.", printable(named), member.name),
          suggest(named, phases));
    }
    const auto follows_event = [&](const std::string& own) {
      return own != kFirstPhase && slo.holds_in(own);
    };
    if (slo.metric == Slo::Measure::recovery && std::ranges::none_of(phases, follows_event))
      line.refuse("has no event to recover from.", "Add an event that begins a `phase`.");
    texts.push_back(slo.text);
  }
  return texts;
}

}  // namespace stoker::mix
