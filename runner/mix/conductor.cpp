#include "runner/mix/conductor.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "engine/base/log.h"
#include "engine/base/progress.h"
#include "engine/base/signals.h"
#include "engine/base/text.h"
#include "reporting/metrics/assess.h"
#include "runner/clean_hosts.h"
#include "runner/hardware_watch.h"
#include "runner/mix/event_runner.h"
#include "runner/mix/mix_plan.h"
#include "runner/mix/player.h"
#include "runner/planning.h"
#include "runner/ranks.h"
#include "runner/saving.h"

namespace stoker::mix {
namespace {

constexpr auto kBeat = std::chrono::milliseconds(20);
/// Time for the cue to reach every rank.
constexpr auto kLeadIn = std::chrono::milliseconds(500);

/// One workload in one performance.
struct Part {
  Part(const Member& whose, double from_s, double length_s, double step_s)
      : member(whose), start_s(from_s), end_s(from_s + length_s), overtime_s(step_s), player(whose, false) {}

  const Member& member;
  double start_s;
  double end_s;
  /// A training step counts when it ends, so the one under way must finish or the last window's AU would dip.
  double overtime_s;
  Player player;
};

void throw_if_broken(const Member& member, const Evidence& evidence) {
  throw_if_interrupted();
  if (const auto cause = cause_of_break(evidence)) throw Failure(fmt::format("{}: {}", member.name, *cause));
}

/// Workloads prepare one after another: two launches of Open MPI at one moment can trip over each other.
void add_part(std::deque<Part>& parts, const Plan& plan, const Member& member, double start_s,
              double length_s) {
  const auto step_s =
      lookup_number(plan.settings, "workloads." + member.name + ".settings.train.computation_time");
  Player& player = parts.emplace_back(member, start_s, length_s, step_s.value_or(0)).player;
  while (!player.is_ready() && !player.has_ended()) std::this_thread::sleep_for(kBeat);
  if (player.is_ready()) return;
  throw_if_broken(member, player.evidence());
  throw Failure(fmt::format("{} ended before it had anything to measure.", member.name),
                "Give it some work.");
}

TimePoint cue(std::deque<Part>& parts) {
  const TimePoint origin = std::chrono::steady_clock::now() + kLeadIn;
  for (Part& part : parts) part.player.start_at(origin + from_seconds(part.start_s));
  return origin;
}

/// A burst that is under way at the end finishes, and the steady workloads stay for it: it would look too
/// good with the storage to itself.
void end_those_due(std::deque<Part>& parts, double now_s, double length_s) {
  const auto bursts = [](const Part& part) { return comes_in_bursts(part.member.run.workload); };
  const bool burst_goes_on =
      std::ranges::any_of(parts, [&](const Part& part) { return bursts(part) && !part.player.has_ended(); });
  for (Part& part : parts) {
    const bool stays = burst_goes_on && !bursts(part) && part.end_s >= length_s;
    if (now_s >= part.end_s + part.overtime_s && !stays) part.player.end();
  }
}

std::string stalled_parts(const std::deque<Part>& parts) {
  std::vector<std::string> names;
  for (const Part& part : parts) {
    if (part.player.is_stalled()) names.push_back(part.member.name);
  }
  return names.empty() ? "" : "  stalled: " + join(names, ", ");
}

/// Returns when all have ended, or as soon as a signal comes or a command fails. A workload that breaks after
/// an event is a result; before any, it ends the mix.
void perform(const std::string& title, std::deque<Part>& parts, TimePoint origin, double length_s,
             EventRunner* events) {
  ProgressLine line(title);
  for (; stop_signal() == 0; std::this_thread::sleep_for(kBeat)) {
    const double now_s = to_seconds(std::chrono::steady_clock::now() - origin);
    if (events != nullptr) events->advance();
    if (events != nullptr && !events->failures().empty()) return;
    end_those_due(parts, now_s, length_s);
    bool all_ended = true;
    for (Part& part : parts) {
      all_ended = all_ended && part.player.has_ended();
      if (part.player.has_ended() && (events == nullptr || !events->has_begun_any()))
        throw_if_broken(part.member, part.player.evidence());
    }
    if (all_ended && (events == nullptr || events->has_begun_all())) return;
    line.update(std::clamp(now_s / length_s, 0.0, 1.0),
                (events != nullptr && events->has_begun_any() ? events->phase() : "") + stalled_parts(parts));
  }
}

class Conductor {
 public:
  Conductor(const Mix& mix, Evidence& evidence)
      : mix_(mix), evidence_(evidence), record_{.duration_s = mix.duration_s, .window_s = mix.window_s} {
    own_.host = evidence.plan.hosts.at(0);
    for (const Member& member : mix.members)
      record_.members.push_back(
          {member.name, member.start_s, member.duration_s, member.alone_s, member.slos});
  }

  /// Throws if there is nothing to save.
  void prepare() const {
    for (const Member& member : mix_.members) {
      if (!member.datagen) continue;
      log::info(fmt::format("Making the data of {}, unless it is there", member.name));
      try {
        throw_if_broken(member, execute(*member.datagen, {.save = false}).evidence);
      } catch (const Refusal& refusal) {
        throw Refusal(fmt::format("{}: {}", member.name, refusal.what()), refusal.fix());
      }
    }
    // The last workload's lack of space must not come to light after the others have run alone.
    for (const Member& member : mix_.members) throw_if_broken(member, Player(member, true).evidence());
  }

  void conduct() {
    HardwareWatch watch(evidence_, 0, power::parse_sources(mix_.options["--power"]));
    try {
      for (size_t i = 0; i < mix_.members.size(); ++i) run_alone(mix_.members[i], record_.members[i]);
      run_together();
    } catch (const std::exception&) {
      if (stop_signal() == 0) errors_.push_back(describe(std::current_exception()));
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
  void run_alone(const Member& member, MemberRecord& record) const {
    if (member.alone_s <= 0) return;
    log::info(fmt::format("Running {} alone for {:g} s", member.name, member.alone_s));
    std::deque<Part> parts;
    add_part(parts, evidence_.plan, member, 0, member.alone_s);
    perform(member.name + " alone", parts, cue(parts), member.alone_s, nullptr);
    record.alone = parts.front().player.evidence();
    throw_if_interrupted();
  }

  void run_together() {
    log::info(fmt::format("Running all together for {:g} s", mix_.duration_s));
    std::deque<Part> parts;
    for (const Member& member : mix_.members)
      add_part(parts, evidence_.plan, member, member.start_s, member.duration_s);
    // It goes first if an exception comes: the workloads may be stuck until the undo has run.
    EventRunner events(mix_);
    const TimePoint origin = cue(parts);
    own_.origin = unix_time() + to_seconds(kLeadIn);
    own_.phases = {{.name = "together", .duration_s = mix_.duration_s}};
    events.begin(origin);
    perform("together", parts, origin, mix_.duration_s, &events);

    for (Part& part : parts) part.player.abort();
    events.finish(!events.failures().empty());
    record_.events = events.records();
    errors_ = events.failures();
    note_undoing();
    for (size_t i = 0; i < parts.size(); ++i) take_over(record_.members[i], parts[i].player.evidence());
  }

  /// A run that broke shows no tables, and its reader most wants to know what state the storage is in.
  void note_undoing() {
    std::vector<std::string> done;
    for (const EventRecord& event : record_.events) {
      if (event.undo.exit_code == 0) done.push_back("`" + event.undo.command + "`");
    }
    if (!done.empty() && (!errors_.empty() || stop_signal() != 0))
      own_.findings.push_back({"undone", fmt::format("The events were undone by {}.", join(done, ", "))});
  }

  void take_over(MemberRecord& member, const Evidence& evidence) {
    member.together = evidence;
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
  Evidence& evidence_;
  Record record_;
  RankEvidence own_;
  std::vector<std::string> errors_;
};

void clean_up(const Mix& mix, Result& result) {
  for (const Member& member : mix.members) {
    if (member.run.store == "null") continue;
    const Result cleaned = clean_planned_folders(member.run.options, plan_request(member.run).plan);
    result.findings.insert(result.findings.end(), cleaned.findings.begin(), cleaned.findings.end());
    // Each goes only if that leaves it empty.
    for (const std::string& folder : mix.storage_folders) rmdir(join_path(folder, member.name).c_str());
  }
  for (const std::string& folder : mix.storage_folders) rmdir(folder.c_str());
}

}  // namespace

Execution execute_mix(const Mix& mix) {
  launched_ranks();  // Refuses to be one of mpirun's many copies.
  Execution execution = {.evidence = plan_mix(mix)};
  Evidence& evidence = execution.evidence;
  const std::string results_dir = results_dir_of(mix.options);
  check_results_dir(results_dir);
  power::parse_sources(mix.options["--power"]);
  announce_plan(evidence);

  Conductor conductor(mix, evidence);
  conductor.prepare();
  evidence.run.started = unix_time();
  conductor.conduct();
  evidence.run.elapsed_s = unix_time() - evidence.run.started;
  execution.result = assess(evidence);
  execution.result.run_dir = make_run_folder(results_dir, evidence.run);
  save_execution(execution);
  if (mix.clean && stop_signal() == 0) clean_up(mix, execution.result);
  return execution;
}

}  // namespace stoker::mix
