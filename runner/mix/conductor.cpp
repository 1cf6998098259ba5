#include "runner/mix/conductor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/progress.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "engine/run/run_flags.h"
#include "reporting/metrics/mix_report.h"
#include "reporting/metrics/promises.h"
#include "runner/clean_hosts.h"
#include "runner/hardware_watch.h"
#include "runner/mix/event_runner.h"
#include "runner/mix/mix_plan.h"
#include "runner/mix/write_check.h"
#include "runner/planning.h"
#include "runner/probes.h"
#include "runner/ranks.h"
#include "runner/saving.h"

namespace stoker::mix {
namespace {

const FindingKind kEventsUndone{"undone", Effect::informs, "A mix undid its events."};

constexpr auto kBeat = std::chrono::milliseconds(20);
/// Time for the cue to reach every rank.
constexpr auto kLeadIn = std::chrono::milliseconds(500);

void throw_if_broken(const Member& member, const Evidence& evidence) {
  throw_if_interrupted();
  if (const auto cause = cause_of_break(evidence)) throw Failure(fmt::format("{}: {}", member.name, *cause));
}

const Evidence& evidence_of(const Member& member, Player& player) {
  return in_the_name_of(member, [&]() -> const Evidence& { return player.evidence(); });
}

/// Some workloads on one schedule: one alone, or all together.
class Performance {
 public:
  Performance(Stage& stage, const Plan& plan, double length_s)
      : stage_(stage), plan_(plan), length_s_(length_s) {}

  /// Waits until it is ready: two launches of Open MPI at one moment can trip over each other.
  void add(const Member& member, double start_s, double length_s) {
    const auto step_seconds = mix_report_of(member.run.workload).step_seconds;
    const double step_s = step_seconds != nullptr
                              ? step_seconds(lookup(plan_.settings, "workloads." + member.name + ".settings"))
                              : 0;
    parts_.push_back({&member, start_s, start_s + length_s, step_s, stage_.launch(member, false)});
    const Part& part = parts_.back();
    while (!part.player->is_ready() && !part.player->has_ended()) stage_.wait(kBeat);
    if (part.player->is_ready()) return;
    throw_if_broken(member, part.evidence());
    throw Failure(fmt::format("{} ended before it had anything to measure.", member.name),
                  "Give it some work.");
  }

  /// Returns the moment that all times count from.
  TimePoint cue() {
    origin_ = stage_.now() + kLeadIn;
    for (const Part& part : parts_) part.player->start_at(origin_ + from_seconds(part.start_s));
    return origin_;
  }

  /// Returns when all have ended, or as soon as a signal comes or a command fails. A workload that breaks
  /// after an event is a result; one that breaks before any ends the performance, and is returned as its
  /// error.
  std::optional<std::string> run(const std::string& title, EventRunner* events) {
    ProgressLine line(title);
    for (; stop_signal() == 0; stage_.wait(kBeat)) {
      const double now_s = to_seconds(stage_.now() - origin_);
      // One that ends after this is seen on the next beat, so none can break unseen.
      const bool all_ended =
          std::ranges::all_of(parts_, [](const Part& part) { return part.player->has_ended(); });
      // No controller is failed on storage that has already broken.
      if (auto error = first_break(events)) return error;
      if (events != nullptr && tells_of_events) tell_of_events(*events);
      if (events != nullptr) events->advance();
      if (events != nullptr && !events->failures().empty()) break;
      if (all_ended && (events == nullptr || !events->has_more())) break;
      if (events != nullptr) length_s_ = events->end_s();
      end_those_due(now_s);
      line.update(std::clamp(now_s / length_s_, 0.0, 1.0),
                  trim((events != nullptr && events->has_begun_any() ? events->phase() : "") +
                       stalled_parts() + recent_figures(now_s)));
    }
    return std::nullopt;
  }

  void abort() {
    for (const Part& part : parts_) part.player->abort();
  }

  /// Waits for the end of the workload that was added as that one.
  const Evidence& evidence(size_t index) const { return parts_[index].evidence(); }

  bool tells_of_events = false;

 private:
  struct Part {
    const Member* member;
    double start_s;
    double end_s;
    /// A step counts when it ends, so the one under way must finish or the last window's AU would dip.
    double overtime_s;
    std::unique_ptr<Player> player;

    const Evidence& evidence() const { return evidence_of(*member, *player); }
    bool was_signalled_alone() const {
      return stop_signal() == 0 && std::ranges::any_of(evidence().ranks, &RankEvidence::signal);
    }
    bool bursts() const { return mix_report_of(member->run.workload).comes_in_bursts; }
  };

  /// Ahead of time, so that every rank knows before the event can do harm.
  void tell_of_events(const EventRunner& events) {
    const bool acts = events.acts_within(to_seconds(kLeadIn));
    if (acts == std::exchange(events_act_, acts)) return;
    for (const Part& part : parts_) part.player->note_event_edge();
  }

  /// After an event only a signal's break counts here: it says nothing of the storage.
  std::optional<std::string> first_break(const EventRunner* events) const {
    const bool is_calm = events == nullptr || !events->has_begun_any();
    const bool harm_is_due = is_calm && events != nullptr && events->opens_with_command() &&
                             events->acts_within(to_seconds(2 * kBeat));
    for (const Part& part : parts_) {
      const bool counts = part.player->has_ended() && (is_calm || part.was_signalled_alone());
      const auto cause = counts ? cause_of_break(part.evidence()) : std::nullopt;
      if (cause) return fmt::format("{}: {}", part.member->name, *cause);
      if (!harm_is_due || !part.player->is_failing()) continue;
      return fmt::format(
          "{}: its I/O was failing already, so the first event's command was not run.\n"
          "Check the storage and the kernel's log (dmesg).",
          part.member->name);
    }
    return std::nullopt;
  }

  /// A burst that is under way at the end finishes, and the steady workloads stay for it: it would look too
  /// good with the storage to itself.
  void end_those_due(double now_s) {
    const bool burst_goes_on = std::ranges::any_of(
        parts_, [](const Part& part) { return part.bursts() && !part.player->has_ended(); });
    for (const Part& part : parts_) {
      const bool stays = burst_goes_on && !part.bursts() && part.end_s >= length_s_;
      if (now_s >= std::min(part.end_s, length_s_) + part.overtime_s && !stays) part.player->end();
    }
  }

  std::string stalled_parts() const {
    std::vector<std::string> names;
    for (const Part& part : parts_) {
      if (part.player->is_stalled()) names.push_back(part.member->name);
    }
    return names.empty() ? "" : "  stalled: " + join(names, ", ");
  }

  /// The rate of all, and the P99 of each.
  const std::string& recent_figures(double now_s) {
    if (std::abs(now_s - figured_s_) < 0.5) return figures_;
    figured_s_ = now_s;
    double bytes_per_s = 0;
    std::vector<std::string> tails;
    for (const Part& part : parts_) {
      const LiveRun::Recent recent = part.player->recent();
      bytes_per_s += recent.bytes_per_s;
      if (recent.latency.count() == 0) continue;
      tails.push_back((parts_.size() > 1 ? part.member->name + " " : "") +
                      format_seconds(recent.latency.quantile_s(0.99)));
    }
    figures_ = (bytes_per_s > 0 ? "  " + format_rate(bytes_per_s) : "") +
               (tails.empty() ? "" : "  P99 " + join(tails, ", "));
    return figures_;
  }

  Stage& stage_;
  const Plan& plan_;
  double length_s_;
  std::vector<Part> parts_;
  TimePoint origin_;
  bool events_act_ = false;
  double figured_s_ = 0;
  std::string figures_;
};

class Conductor {
 public:
  Conductor(const Mix& mix, Stage& stage, Evidence& evidence)
      : mix_(mix),
        stage_(stage),
        evidence_(evidence),
        record_{.duration_s = mix.duration_s, .window_s = mix.window_s} {
    own_.host = evidence.plan.hosts.at(0);
    for (const Member& member : mix.members)
      record_.members.push_back(
          {member.name, member.start_s, member.duration_s, member.alone_s, member.slos});
  }

  /// Throws if there is nothing to save.
  void prepare() {
    Environment unsaved = stage_.environment();
    unsaved.save = false;
    for (size_t i = 0; i < mix_.members.size(); ++i) {
      const Member& member = mix_.members[i];
      if (!member.datagen) continue;
      log::info(fmt::format("Making the data of {}, unless it is there", member.name));
      if (stage_.records != nullptr)
        unsaved.record = [&] { return stage_.records->stem(member.name + "-datagen"); };
      const Evidence made =
          in_the_name_of(member, [&] { return execute(*member.datagen, unsaved).evidence; });
      throw_if_broken(member, made);
      record_.members[i].generated_bytes = made.written_bytes();
    }
    // The last workload's lack of space must not come to light after the others have run alone.
    for (const Member& member : mix_.members)
      throw_if_broken(member, evidence_of(member, *stage_.launch(member, true)));
  }

  void conduct(HardwareWatch& watch) {
    try {
      for (size_t i = 0; i < mix_.members.size() && goes_on(); ++i)
        run_alone(mix_.members[i], record_.members[i]);
      if (goes_on()) run_together();
    } catch (const std::exception&) {
      note_error(describe(std::current_exception()));
    }
    watch.finish(own_, evidence_.power);
    own_.signal = stop_signal();
    if (own_.signal != 0)
      errors_.push_back(fmt::format("interrupted by a signal ({}).", strsignal(own_.signal)));
    if (!errors_.empty()) own_.error = join(errors_, "\n");
    own_.workload = record_;
    evidence_.ranks = {own_};
  }

 private:
  bool goes_on() const { return errors_.empty() && stop_signal() == 0; }

  /// After a signal, whatever breaks is only its echo.
  void note_error(const std::optional<std::string>& error) {
    if (error && stop_signal() == 0) errors_.push_back(*error);
  }

  void run_alone(const Member& member, MemberRecord& record) {
    if (member.alone_s <= 0) return;
    log::info(fmt::format("Running {} alone for {:g} s", member.name, member.alone_s));
    Performance alone(stage_, evidence_.plan, member.alone_s);
    alone.add(member, 0, member.alone_s);
    alone.cue();
    note_error(alone.run(member.name + " alone", nullptr));
    record.alone = alone.evidence(0);
  }

  void run_together() {
    log::info(fmt::format("Running all together for {:g} s", mix_.duration_s));
    Performance together(stage_, evidence_.plan, mix_.duration_s);
    for (const Member& member : mix_.members) together.add(member, member.start_s, member.duration_s);
    together.tells_of_events = mix_.checks_writes;
    // It goes first if an exception comes: the workloads may be stuck until the undo has run.
    EventRunner events(mix_, stage_);
    events.begin(together.cue());
    own_.origin = unix_time() + to_seconds(kLeadIn);
    note_error(together.run("together", &events));
    own_.phases = {{.name = "together", .duration_s = events.end_s()}};
    record_.duration_s = events.end_s();
    for (MemberRecord& member : record_.members)
      member.duration_s = std::clamp(record_.duration_s - member.start_s, 0.0, member.duration_s);

    together.abort();
    events.finish(!events.failures().empty());
    record_.events = events.records();
    record_.events_left = mix_.events.size() - record_.events.size();
    errors_.insert(errors_.end(), events.failures().begin(), events.failures().end());
    note_undoing();
    for (size_t i = 0; i < record_.members.size(); ++i) take_over(record_.members[i], together.evidence(i));
    if (stage_.records != nullptr && mix_.checks_writes && !record_.events.empty() && stop_signal() == 0)
      check_writes(mix_, stage_.records->path(), record_, own_);
  }

  /// A run that broke shows no tables, and its reader most wants to know what state the storage is in.
  void note_undoing() {
    std::vector<std::string> done;
    for (const EventRecord& event : record_.events) {
      if (event.undo.exit_code == 0) done.push_back("`" + event.undo.command + "`");
    }
    if (!done.empty() && !goes_on())
      own_.findings.push_back(
          {kEventsUndone, fmt::format("The events were undone by {}.", join(done, ", "))});
  }

  void take_over(MemberRecord& member, const Evidence& evidence) {
    member.together = evidence;
    add_mounts(evidence_.plan, evidence.plan);
    for (const RankEvidence& rank : evidence.ranks) {
      if (own_.driver.empty()) own_.driver = rank.driver;
      if (own_.file_system.empty()) own_.file_system = rank.file_system;
      own_.longest_stall_s = std::max(own_.longest_stall_s, rank.longest_stall_s);
      for (const Stall& stall : rank.stalls)
        own_.stalls.push_back({member.start_s + stall.start_s, stall.length_s});
    }
    std::ranges::sort(own_.stalls, {}, &Stall::start_s);
  }

  const Mix& mix_;
  Stage& stage_;
  Evidence& evidence_;
  Record record_;
  RankEvidence own_;
  std::vector<std::string> errors_;
};

/// Data that cannot be removed must not cost the user the sight of the result.
void clean_up(const Mix& mix, Result& result) {
  if (has_finding(result.findings, kDataLost)) {
    result.findings.push_back(
        {kNotCleaned, "The data stays, to show what was lost. `stoker clean` removes it."});
    return;
  }
  for (const Member& member : mix.members) {
    if (!member.run.store_kind().keeps_data) continue;
    try {
      const Result cleaned = clean_planned_folders(member.run, plan_request(member.run).plan);
      result.findings.insert(result.findings.end(), cleaned.findings.begin(), cleaned.findings.end());
    } catch (const Error&) {
      result.findings.push_back({kNotCleaned, member.name + ": " + describe(std::current_exception())});
    }
    // Each goes only if that leaves it empty.
    for (const std::string& folder : mix.storage_folders) rmdir(join_path(folder, member.name).c_str());
  }
  for (const std::string& folder : mix.storage_folders) rmdir(folder.c_str());
}

}  // namespace

Execution execute_mix(const Mix& mix, Stage& stage) {
  launched_ranks();  // Refuses to be one of mpirun's many copies.
  const Environment environment = stage.environment();
  Evidence evidence = plan_mix(mix, environment);
  warn_of_missing_scripts(mix);
  if (environment.save) check_results_dir(results_dir_of(mix.options));
  const std::vector<power::Source> sources = power::parse_sources(RunFlags(mix.options).power.typed());
  // A source that does not work must be refused now, and not after hours of making data.
  power::Recorder(sources).finish();
  announce_plan(evidence);

  RunSaver saver(mix.options, environment.save);
  RecordFolder records(results_dir_of(mix.options));
  stage.records = environment.save && !environment.model ? &records : nullptr;
  Conductor conductor(mix, stage, evidence);
  conductor.prepare();
  HardwareWatch watch(evidence, 0, sources);
  evidence.run.started = unix_time();
  saver.begin(evidence);
  records.move_into(saver.run_dir());
  const TimePoint started = stage.now();
  ProbeRecorder probes(RunFlags(mix.options).probe.typed(), environment.live);
  conductor.conduct(watch);
  probes.finish(evidence);
  evidence.run.elapsed_s = to_seconds(stage.now() - started);
  records.keep();
  Execution execution = saver.finish(std::move(evidence));
  if (mix.clean && stop_signal() == 0) clean_up(mix, execution.result);
  return execution;
}

Execution execute_mix(const Mix& mix, LiveFeed* live) {
  Stage stage(live);
  return execute_mix(mix, stage);
}

}  // namespace stoker::mix
