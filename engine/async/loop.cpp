#include "engine/async/loop.h"

#include <sys/prctl.h>

#include <algorithm>

namespace stoker {
namespace {

// A core that has slept long wakes late, so it rises early and polls. That takes at most 2% of it.
constexpr std::chrono::milliseconds kLongSleep(20);
constexpr std::chrono::microseconds kHeadStart(400);

bool is_stop(const std::exception_ptr& cause) {
  try {
    if (cause) std::rethrow_exception(cause);
    return true;
  } catch (const Stopped&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

bool Wait::await_ready() const { return loop_->cancelled(); }

void Wait::await_suspend(std::coroutine_handle<> handle) {
  handle_ = handle;
  // A deadline that has already passed is not the timer's lateness.
  const TimePoint due = deadline_ ? std::max(*deadline_, loop_->now()) : TimePoint::max();
  in_loop_ = loop_->waits_.emplace_hint(loop_->waits_.end(), due, this);
  if (queue_ != nullptr) in_queue_ = queue_->insert(queue_->end(), this);
}

bool Wait::await_resume() const {
  loop_->throw_if_cancelled();
  return !timed_out_;
}

std::coroutine_handle<> Wait::detach() {
  loop_->waits_.erase(in_loop_);
  if (queue_ != nullptr) queue_->erase(in_queue_);
  return handle_;
}

Loop::Loop(std::unique_ptr<Poller> poller) : poller_(std::move(poller)) {}

// The kernel's default lets every timer run 50 µs late.
void Loop::prepare_thread() { prctl(PR_SET_TIMERSLACK, 1); }

void Loop::post(std::function<void()> call) {
  // The wake stays under the lock: once the call has run, the loop may be gone.
  const std::lock_guard lock(inbox_mutex_);
  inbox_.push_back(std::move(call));
  if (!inbox_filled_.exchange(true)) poller_->wake();
}

void Loop::turn(const std::function<bool()>& finished) {
  bool worked = fire_timers();
  worked |= run_posts();
  worked |= run_ready();
  worked |= poller_->exchange();
  if (!worked && ready_.empty() && !finished()) sleep();
}

bool Loop::fire_timers() {
  const TimePoint started = now();
  bool fired = false;
  if (started >= next_tick_) {
    next_tick_ = started + tick_period_;
    tick_();
  }
  // Bounded, because a task may set another timer that is already due.
  for (size_t left = waits_.size(); left > 0 && !waits_.empty() && waits_.begin()->first <= started; --left) {
    const auto [deadline, wait] = *waits_.begin();
    lateness_.record(now() - deadline);
    wait->timed_out_ = true;
    wait->detach().resume();
    fired = true;
  }
  return fired;
}

bool Loop::run_ready() {
  constexpr size_t kMostTasksInATurn = 32;  // Keeps timers punctual when thousands of tasks are ready.
  const size_t count = std::min(ready_.size(), kMostTasksInATurn);
  for (size_t i = 0; i < count; ++i) {
    const std::coroutine_handle<> handle = ready_.front();
    ready_.pop_front();
    handle.resume();
  }
  return count > 0;
}

bool Loop::run_posts() {
  if (!inbox_filled_) return false;
  std::vector<std::function<void()>> calls;
  {
    const std::lock_guard lock(inbox_mutex_);
    calls.swap(inbox_);
    inbox_filled_ = false;
  }
  for (const auto& call : calls) call();
  return true;
}

void Loop::sleep() {
  if (inbox_filled_) return;
  const TimePoint first_timer = waits_.empty() ? TimePoint::max() : waits_.begin()->first;
  if (is_virtual() && first_timer == TimePoint::max()) {
    cancel(std::make_exception_ptr(Failure("every task waits for another.", "This is a bug in Stoker.")));
    return;
  }
  const TimePoint deadline = std::min(first_timer, next_tick_);
  const TimePoint before = now();
  if (deadline == TimePoint::max()) {
    poller_->wait(std::nullopt);
  } else if (deadline != first_timer || deadline - before < kLongSleep || is_virtual()) {
    poller_->wait(deadline);
  } else {
    const TimePoint early = deadline - kHeadStart;
    poller_->wait(early);
    for (TimePoint at = now(); at >= early && at < deadline && !inbox_filled_; at = now()) {
      if (poller_->exchange()) break;
    }
  }
  idle_ += now() - before;
}

void Loop::cancel(const std::exception_ptr& cause) {
  cancelled_ = true;
  while (!waits_.empty()) schedule(waits_.begin()->second->detach());
  if (cause_ || is_stop(cause)) return;
  cause_ = cause;
  if (on_failure_) on_failure_(cause);
}

std::exception_ptr Loop::recover() {
  cancelled_ = false;
  return std::exchange(cause_, nullptr);
}

void Loop::every(Duration period, std::function<void()> tick) {
  tick_ = std::move(tick);
  tick_period_ = period;
  next_tick_ = now() + period;
}

}  // namespace stoker
