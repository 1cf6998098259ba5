#pragma once

#include <thread>

#include "runner/execute.h"
#include "runner/mix/player.h"
#include "runner/promise_records.h"

namespace stoker::mix {

/// How a mix reaches the world. Tests put the virtual clock behind it.
class Stage {
 public:
  explicit Stage(LiveFeed* live = nullptr) : live_(live) {}
  virtual ~Stage() = default;

  /// For planning, for making the data, and for saving the mix.
  virtual Environment environment() { return {.live = live_}; }
  virtual std::unique_ptr<Player> launch(const Member& member, bool rehearsal) {
    const bool is_recorded = records != nullptr && !rehearsal && member.run.store_kind().keeps_data;
    return launch_player(member, rehearsal, live_, is_recorded ? records->stem(member.name + "-run") : "");
  }
  virtual TimePoint now() const { return std::chrono::steady_clock::now(); }
  virtual void wait(Duration time) { std::this_thread::sleep_for(time); }

  RecordFolder* records = nullptr;  ///< of the mix that is under way, if it is saved

 private:
  LiveFeed* live_;
};

}  // namespace stoker::mix
