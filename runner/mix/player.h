#pragma once

#include <memory>

#include "engine/base/time.h"
#include "engine/record/evidence.h"
#include "runner/live_run.h"
#include "runner/mix/mix_file.h"

namespace stoker::mix {

/// One workload of a mix. It starts to prepare at once, and then waits for its cue.
class Player {
 public:
  /// Aborts it, and waits for its end.
  virtual ~Player() = default;

  virtual bool is_ready() const = 0;
  virtual bool has_ended() const = 0;
  /// Whether its I/O has stopped finishing.
  virtual bool is_stalled() const = 0;
  /// Whether its requests have been failing for a second or more.
  virtual bool is_failing() const { return false; }
  virtual LiveRun::Recent recent() const { return {}; }

  virtual void start_at(TimePoint moment) = 0;
  /// Its time is up. A burst that is under way still finishes.
  virtual void end() = 0;
  virtual void abort() = 0;
  /// An event is about to start, or has ended. What was acknowledged before is now read back before it goes.
  virtual void note_event_edge() {}

  /// Waits for its end. Throws what kept it from running.
  virtual const Evidence& evidence() = 0;
};

/// A player in processes of its own, so that it shares no loop, heap or lock with the others.
/// A rehearsal ends after the preflight. `record` is its RunSettings::record.
std::unique_ptr<Player> launch_player(const Member& member, bool rehearsal, LiveFeed* feed,
                                      const std::string& record);

}  // namespace stoker::mix
