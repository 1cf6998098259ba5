#include "runner/mix/player.h"

#include <fmt/core.h>

#include <utility>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/log_relay.h"
#include "engine/record/mix_evidence.h"
#include "engine/record/vectordb_evidence.h"
#include "engine/run/phase_watch.h"
#include "runner/launcher.h"

namespace stoker::mix {

Player::Player(const Member& member, bool rehearsal)
    : member_(member),
      terms_{.prelude = kVectorLoadPhase,
             .whole_phases = comes_in_bursts(member.run.workload),
             .rehearsal = rehearsal,
             .without_mpi = !needs_launch(member.run)},
      thread_([this] {
        try {
          evidence_ = run_through_mpirun(
              member_.run, [](const Evidence&) {}, this);
        } catch (...) {
          error_ = std::current_exception();
        }
        ended_ = true;
      }) {}

Player::~Player() {
  abort();
  if (thread_.joinable()) thread_.join();
}

void Player::start_at(TimePoint moment) {
  const std::lock_guard lock(mutex_);
  start_to_tell_ = moment;
}

void Player::end() {
  const std::lock_guard lock(mutex_);
  time_is_up_ = true;
}

std::string Player::take_order() {
  const std::lock_guard lock(mutex_);
  if (const auto moment = std::exchange(start_to_tell_, {}))
    return start_order(*moment - std::chrono::steady_clock::now());
  return time_is_up_ && !std::exchange(told_to_end_, true) ? end_order() : "";
}

void Player::on_log(std::string_view kind, const std::string& text) {
  if (kind != "status") return log::replay(kind, fmt::format("{}: {}", member_.name, text));
  stalled_ = text.find(kStalledStatus) != std::string::npos;
  // While the workloads run, the mix has the line.
  if (!ready_ && !text.empty() && log::status_is_live())
    log::status(fmt::format("{}: {}", member_.name, text));
}

const Evidence& Player::evidence() {
  if (thread_.joinable()) thread_.join();
  try {
    if (error_) std::rethrow_exception(error_);
  } catch (const Refusal& refusal) {
    throw Refusal(fmt::format("{}: {}", member_.name, refusal.what()), refusal.fix());
  } catch (const Failure& failure) {
    throw Failure(fmt::format("{}: {}", member_.name, failure.what()), failure.fix());
  }
  return evidence_;
}

}  // namespace stoker::mix
