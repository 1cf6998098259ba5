#include "tests/runner/mix/simulated_stage.h"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "tests/support/simulate.h"

namespace stoker::mix {

/// Its thread and the conductor's take turns. It hands the turn back before any operation that is not yet
/// due.
class SimulatedStage::SimulatedPlayer final : public Player {
 public:
  SimulatedPlayer(SimulatedStage& stage, const Request& run, bool rehearsal)
      : stage_(stage), thread_([this, &run, rehearsal] { play(run, rehearsal); }) {
    stage_.players_.push_back(this);
    catch_up();
  }

  ~SimulatedPlayer() override {
    told_to_stop_ = true;
    while (!ended_) catch_up();
    thread_.join();
    stage_.players_.remove(this);
  }

  bool is_ready() const override { return first_operation_.has_value(); }
  bool has_ended() const override { return ended_; }
  bool is_stalled() const override { return false; }
  void start_at(TimePoint moment) override { start_ = moment; }
  void end() override { told_to_stop_ = true; }
  void abort() override { told_to_stop_ = true; }

  const Evidence& evidence() override {
    while (!ended_) stage_.wait(std::chrono::milliseconds(10));
    if (error_) std::rethrow_exception(error_);
    return evidence_;
  }

  void catch_up() {
    if (ended_ || (is_ready() && !may_go_on())) return;
    give_turn(true);
    await_turn(false);
  }

 private:
  void play(const Request& run, bool rehearsal) {
    await_turn(true);
    Environment environment = stage_.environment();
    environment.outlasts_errors = true;
    environment.model.value().observer = [this](const ModelledOperation& operation) {
      return hold(operation);
    };
    try {
      evidence_ = rehearsal ? plan_request(run, environment) : execute(run, environment).evidence;
    } catch (...) {
      error_ = std::current_exception();
    }
    ended_ = true;
    give_turn(false);
  }

  Duration hold(const ModelledOperation& operation) {
    if (!first_operation_) first_operation_ = operation.at;
    due_after_ = operation.at - *first_operation_;
    if (!may_go_on()) {
      give_turn(false);
      await_turn(true);
    }
    // Once only: it still has to tidy up.
    if (told_to_stop_ && !std::exchange(stopped_, true)) throw Stopped();
    return stage_.model_.observer ? stage_.model_.observer(operation) : Duration{};
  }

  bool may_go_on() const { return told_to_stop_ || (start_ && *start_ + due_after_ <= stage_.now_); }

  void give_turn(bool to_player) {
    const std::lock_guard lock(mutex_);
    players_turn_ = to_player;
    turned_.notify_one();
  }

  void await_turn(bool as_player) {
    std::unique_lock lock(mutex_);
    turned_.wait(lock, [&] { return players_turn_ == as_player; });
  }

  SimulatedStage& stage_;
  std::optional<TimePoint> start_;            ///< on the stage's clock
  std::optional<TimePoint> first_operation_;  ///< on its own
  Duration due_after_{};                      ///< from the start to the operation that it holds
  bool told_to_stop_ = false;
  bool stopped_ = false;
  bool ended_ = false;
  Evidence evidence_;
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable turned_;
  bool players_turn_ = false;
  std::thread thread_;
};

Environment SimulatedStage::environment() { return simulated(model_); }

std::unique_ptr<Player> SimulatedStage::launch(const Member& member, bool rehearsal) {
  return std::make_unique<SimulatedPlayer>(*this, member.run, rehearsal);
}

void SimulatedStage::wait(Duration time) {
  now_ += time;
  for (SimulatedPlayer* player : players_) player->catch_up();
}

}  // namespace stoker::mix
