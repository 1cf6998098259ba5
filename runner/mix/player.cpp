#include "runner/mix/player.h"

#include <fmt/core.h>

#include <atomic>
#include <mutex>
#include <thread>
#include <utility>

#include "engine/base/log.h"
#include "engine/base/log_relay.h"
#include "engine/cluster/start_gate.h"
#include "engine/record/mix_evidence.h"
#include "reporting/metrics/mix_report.h"
#include "runner/launcher.h"
#include "runner/promise_records.h"

namespace stoker::mix {
namespace {

class LaunchedPlayer final : public Player, GateKeeper {
 public:
  LaunchedPlayer(const Member& member, bool rehearsal, LiveFeed* feed, std::string record)
      : member_(member),
        terms_{.whole_phases = mix_report_of(member.run.workload).comes_in_bursts,
               .rehearsal = rehearsal,
               .without_mpi = !needs_launch(member.run)},
        live_(feed, member.name),
        record_(std::move(record)),
        thread_([this] { play(); }) {}

  ~LaunchedPlayer() override {
    aborted_ = true;
    if (thread_.joinable()) thread_.join();
  }

  bool is_ready() const override { return ready_; }
  bool has_ended() const override { return ended_; }
  bool is_stalled() const override { return stalled_ && !ended_; }
  bool is_failing() const override { return failing_ && !ended_; }
  LiveRun::Recent recent() const override { return live_.recent(); }

  void start_at(TimePoint moment) override {
    const std::lock_guard lock(mutex_);
    start_ = moment;
  }

  void end() override {
    const std::lock_guard lock(mutex_);
    time_is_up_ = true;
  }

  void abort() override { aborted_ = true; }
  void note_event_edge() override { ++edges_; }

  const Evidence& evidence() override {
    if (thread_.joinable()) thread_.join();
    if (error_) std::rethrow_exception(error_);
    return evidence_;
  }

 private:
  void play() {
    const StartListener on_start = [this](const Evidence& planned) { live_.begin(planned); };
    try {
      evidence_ = run_through_mpirun(member_.run, on_start, live_.listener(), this, record_);
      save_handed_in_records(evidence_, [this] { return record_; });
    } catch (...) {
      error_ = std::current_exception();
    }
    live_.finish();
    ended_ = true;
  }

  GateTerms terms() const override { return terms_; }
  void on_ready() override { ready_ = true; }
  void on_started() override { started_ = true; }
  void on_trouble(bool stalled, bool failing) override {
    stalled_ = stalled;
    failing_ = failing;
  }
  bool wants_stop() const override { return aborted_; }

  std::string take_order() override {
    const std::lock_guard lock(mutex_);
    std::string orders = due_start_order();
    if (told_edges_ != edges_) orders += edges_order(told_edges_ = edges_);
    if (time_is_up_ && !std::exchange(told_to_end_, true)) orders += end_order();
    return orders;
  }

  /// Once at the cue, and again around the start. More would fill the pipe of a job that is suspended.
  std::string due_start_order() {
    using namespace std::chrono_literals;
    if (!start_ || started_) return "";
    const Duration delay = *start_ - std::chrono::steady_clock::now();
    return !std::exchange(told_start_, true) || (delay < 1s && delay > -60s) ? start_order(delay) : "";
  }

  void on_log(std::string_view kind, const std::string& text) override {
    if (kind != "status") return log::replay(kind, fmt::format("{}: {}", member_.name, text));
    // While the workloads run, the mix has the line.
    if (!ready_ && !text.empty() && log::status_is_live())
      log::status(fmt::format("{}: {}", member_.name, text));
  }

  const Member& member_;
  GateTerms terms_;
  LiveRun live_;
  std::string record_;
  std::atomic<uint64_t> edges_ = 0;
  uint64_t told_edges_ = 0;
  bool told_start_ = false;
  bool started_ = false;
  std::atomic<bool> ready_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> stalled_ = false;
  std::atomic<bool> failing_ = false;
  std::atomic<bool> aborted_ = false;
  std::mutex mutex_;  ///< of the next three
  std::optional<TimePoint> start_;
  bool time_is_up_ = false;
  bool told_to_end_ = false;
  Evidence evidence_;
  std::exception_ptr error_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Player> launch_player(const Member& member, bool rehearsal, LiveFeed* feed,
                                      const std::string& record) {
  return std::make_unique<LaunchedPlayer>(member, rehearsal, feed, record);
}

}  // namespace stoker::mix
