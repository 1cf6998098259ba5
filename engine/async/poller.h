#pragma once

#include <memory>
#include <optional>

#include "engine/base/time.h"

namespace stoker {

/// A loop's clock and its one wait.
class Poller {
 public:
  virtual ~Poller() = default;
  virtual TimePoint now() const { return std::chrono::steady_clock::now(); }
  virtual bool is_virtual() const { return false; }
  /// Starts queued I/O and delivers what has finished, without waiting. Returns whether there was any.
  virtual bool exchange() { return false; }
  /// Sleeps until the deadline, a wake(), or the end of some I/O.
  virtual void wait(std::optional<TimePoint> deadline) = 0;
  /// Ends the current or the next wait. Safe from any thread.
  virtual void wake() = 0;
};

/// The real clock, with no I/O of its own.
std::unique_ptr<Poller> make_clock_poller();

/// A clock that starts at zero and jumps to each deadline, so that hours pass in moments and exactly.
std::unique_ptr<Poller> make_virtual_poller();

}  // namespace stoker
