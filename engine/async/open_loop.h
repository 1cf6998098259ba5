#pragma once

#include <optional>
#include <vector>

#include "engine/async/sync.h"
#include "engine/base/random.h"

namespace stoker {

/// The times of a Poisson process that is known to have `count` arrivals in `span`. So they come at random,
/// and yet even a short run offers exactly the rate that was asked for.
class PoissonTimes {
 public:
  PoissonTimes(uint64_t count, Duration span, uint64_t seed);
  uint64_t left() const { return left_; }
  /// Since the start. There must be one left.
  Duration next() const { return next_; }
  void advance();

 private:
  void draw();

  Random random_;
  uint64_t left_;
  Duration span_;
  double remaining_ns_;
  Duration next_{};
};

/// Hands requests to one loop's workers as they fall due, whether or not earlier ones have ended.
/// While every worker is busy they wait in order, which takes no memory.
///
/// Spawn the workers, and then dispatch(), in one TaskGroup.
class OpenLoop {
 public:
  struct Spec {
    uint64_t count = 0;
    Duration span{};
    uint64_t seed = 0;
    bool serves_backlog = false;  ///< otherwise what still waits shortly after the span is never sent
  };
  struct Arrival {
    uint64_t number = 0;  ///< from 0
    TimePoint due{};
  };

  /// `send_delay` gets how long each request waited although a worker was free: the client's own delay.
  OpenLoop(Loop& loop, const Spec& spec, Histogram& send_delay);
  OpenLoop(const OpenLoop&) = delete;

  /// Begins the span, and lasts at least as long.
  Task<void> dispatch();

  struct [[nodiscard]] Next {
    OpenLoop* arrivals;
    bool await_ready() const noexcept { return arrivals->closed_; }
    void await_suspend(std::coroutine_handle<> worker) const;
    std::optional<Arrival> await_resume() const noexcept {
      return arrivals->closed_ ? std::nullopt : std::optional(arrivals->current_);
    }
  };
  /// For a worker: its next request, or nothing once there are no more or the loop is cancelled.
  Next next() { return {this}; }

  uint64_t sent() const { return spec_.count - times_.left(); }
  uint64_t unsent() const { return times_.left(); }
  /// The most that were due and not yet sent, going by the age of the oldest and the mean rate.
  uint64_t most_backlog() const;

 private:
  Task<void> send_all();

  Loop& loop_;
  Spec spec_;
  Histogram& send_delay_;
  PoissonTimes times_;
  /// The last to become free is used first, because its buffer is still in the processor's cache.
  std::vector<std::coroutine_handle<>> free_;
  WaitList freed_;
  Arrival current_;
  Duration longest_wait_{};
  bool closed_ = false;
};

}  // namespace stoker
