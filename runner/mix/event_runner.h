#pragma once

#include <algorithm>
#include <memory>

#include "engine/base/process.h"
#include "engine/base/time.h"
#include "engine/record/mix_evidence.h"
#include "runner/mix/stage.h"

namespace stoker::mix {

/// Runs the user's commands on time. Once a command has started, its undo runs exactly once, however the mix
/// ends: if this process is killed, a small shell that it left behind does it.
class EventRunner {
 public:
  EventRunner(const Mix& mix, Stage& stage);
  EventRunner(const EventRunner&) = delete;
  ~EventRunner();

  /// Sets the moment that the events' times count from.
  void begin(TimePoint origin) { origin_ = origin; }
  /// Starts what is due and notes what has ended. It never waits.
  void advance();
  /// Waits for the commands under way, briefly if `in_a_hurry`, and undoes what is left, the newest first.
  void finish(bool in_a_hurry);

  bool has_begun_any() const { return std::ranges::any_of(states_, &State::begun); }
  bool opens_with_command() const { return !events_.empty() && !events_.front().run.empty(); }
  /// Whether an event is still to begin, or a phase still waits for its `until`.
  bool has_more() const;
  /// Whether a command that may harm the storage is under way, or an event or an undo is due that soon.
  bool acts_within(double seconds) const;
  /// When the mix is to end: at its duration, or sooner if an event says so or a phase overran its limit.
  double end_s() const { return end_s_; }
  const std::string& phase() const { return phase_; }
  /// Of those that began, in the order in which they did.
  std::vector<EventRecord> records() const;
  /// A cause and its fix for each command that failed.
  const std::vector<std::string>& failures() const { return failures_; }

 private:
  enum class Role { run, undo, until };
  struct Running {
    size_t event = 0;
    Role role = Role::run;
    std::unique_ptr<Process> process;
    std::string why_ended;  ///< set once it has been told to end
    double kill_at_s = 0;
  };
  struct State {
    bool begun = false;
    std::optional<double> next_try_s = 0;  ///< of `until`; nothing while a try is under way
  };

  double now_s() const { return to_seconds(stage_.now() - origin_); }
  /// As the user wrote it. The records have it hidden.
  const std::string& text_of(size_t event, Role role) const;
  CommandRecord& record_of(size_t event, Role role);
  bool owes_undo(size_t event) const;
  bool awaits_until(size_t event) const;
  /// Nothing while it waits for another event's commands.
  std::optional<double> due_s(size_t event) const;
  void begin_event(size_t event, double at_s);
  void follow_until(size_t event);
  void end_mix_at(double at_s);
  void start(size_t event, Role role);
  void brief_guard();
  void reap();
  void end_early(Running& running, const std::string& why) const;
  void conclude(const Running& running, const ProcessOutcome& outcome);

  Stage& stage_;
  std::vector<Event> events_;
  std::string folder_;
  std::vector<EventRecord> records_;
  std::vector<Running> running_;
  std::vector<std::string> failures_;
  std::string phase_ = kFirstPhase;
  std::vector<State> states_;
  double end_s_;
  bool overran_ = false;  ///< a phase did, so no further event begins
  TimePoint origin_;
  std::unique_ptr<Process> guard_;
  Descriptor guard_line_;
};

}  // namespace stoker::mix
