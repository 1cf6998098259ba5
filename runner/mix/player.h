#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "engine/cluster/start_gate.h"
#include "engine/record/evidence.h"
#include "runner/mix/mix_file.h"

namespace stoker::mix {

/// One workload of a mix in processes of its own, so that it shares no loop, heap or lock with the others.
/// It starts to prepare at once, and then waits for its cue.
class Player final : public GateKeeper {
 public:
  /// A rehearsal ends after the preflight.
  Player(const Member& member, bool rehearsal);
  Player(const Player&) = delete;
  ~Player() override;

  bool is_ready() const { return ready_; }
  bool has_ended() const { return ended_; }
  /// Whether its I/O has stopped finishing.
  bool is_stalled() const { return stalled_ && !ended_; }

  void start_at(TimePoint moment);
  /// Its time is up. A burst that is under way still finishes.
  void end();
  void abort() { aborted_ = true; }

  /// Waits for its end. Throws what kept it from running, under the workload's name.
  const Evidence& evidence();

 private:
  GateTerms terms() const override { return terms_; }
  void on_ready() override { ready_ = true; }
  void on_log(std::string_view kind, const std::string& text) override;
  std::string take_order() override;
  bool wants_stop() const override { return aborted_; }

  const Member& member_;
  GateTerms terms_;
  std::atomic<bool> ready_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> stalled_ = false;
  std::atomic<bool> aborted_ = false;
  std::mutex mutex_;  ///< of the next three
  std::optional<TimePoint> start_to_tell_;
  bool time_is_up_ = false;
  bool told_to_end_ = false;
  Evidence evidence_;
  std::exception_ptr error_;
  std::thread thread_;
};

}  // namespace stoker::mix
