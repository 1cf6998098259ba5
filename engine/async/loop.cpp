#include "engine/async/loop.h"

#include <sys/prctl.h>

#include <algorithm>

namespace stoker {
namespace {

using namespace std::chrono_literals;

constexpr Duration kNap = 150us;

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

/// A wait lies in its coroutine's frame, among the variables that it needs next.
void prefetch_task_of(const Wait* wait) {
  constexpr int kLine = 64;
  for (int at = -3 * kLine; at <= 2 * kLine; at += kLine)
    __builtin_prefetch(reinterpret_cast<const char*>(wait) + at, 1);
}

}  // namespace

bool Wait::await_ready() const { return loop_->cancelled(); }

void Wait::await_suspend(std::coroutine_handle<> handle) {
  loop_->check_thread();
  handle_ = handle;
  if (queue_ != nullptr) queue_->append(*this, in_queue_);
  if (deadline_ == kNoDeadline) return loop_->untimed_.append(*this, in_untimed_);
  // A deadline that has already passed is no lateness, unless it was meant to be kept.
  const TimePoint due = punctual_ ? deadline_ : std::max(deadline_, loop_->now());
  in_timers_ = loop_->timers_.emplace_hint(loop_->timers_.end(), due, this);
}

bool Wait::await_resume() const {
  loop_->throw_if_cancelled();
  return !timed_out_;
}

std::coroutine_handle<> Wait::detach() {
  if (deadline_ != kNoDeadline) loop_->timers_.erase(in_timers_);
  in_untimed_.leave();
  in_queue_.leave();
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
  check_thread();
  thread_ = std::this_thread::get_id();
  bool worked = fire_timers();
  worked |= run_posts();
  worked |= run_ready();
  worked |= poller_->exchange();
  if (!worked && ready_.empty() && !finished()) return sleep();
  polled_until_.reset();
}

bool Loop::fire_timers() {
  const TimePoint started = now();
  bool fired = false;
  if (started >= next_tick_) {
    next_tick_ = started + tick_period_;
    tick_();
  }
  // Bounded, because a task may set another timer that is already due.
  for (size_t left = timers_.size(); left > 0 && !timers_.empty(); --left) {
    const auto [deadline, wait] = *timers_.begin();
    if (deadline > started) break;
    // Thousands of timers may fall due together, and their tasks have long left the processor's cache.
    if (timers_.size() > 1) prefetch_task_of(std::next(timers_.begin())->second);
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
  if (is_virtual() && timers_.empty()) {
    cancel(std::make_exception_ptr(Failure("every task waits for another.", "This is a bug in Stoker.")));
    return;
  }
  const TimePoint before = now();
  const TimePoint until = std::min(rising_time(before), next_tick_);
  // Polling for a timer is no work, or a punctual client would pass for a busy one.
  idle_ += before - polled_until_.value_or(before);
  polled_until_ = until <= before ? std::optional(before) : std::nullopt;
  if (polled_until_) return;
  poller_->wait(until == TimePoint::max() ? std::nullopt : std::optional(until));
  const TimePoint after = now();
  idle_ += after - before;
  if (after >= until && until - before <= kNap) note_oversleep(after - until);
}

/// Steps up nine times as far as down, and so settles where a tenth of the naps run over it.
void Loop::note_oversleep(Duration late) {
  constexpr Duration kStep = 200ns;
  oversleep_ = std::clamp<Duration>(oversleep_ + (late > oversleep_ ? 9 * kStep : -kStep), 0us, kNap);
}

/// A core wakes late from a long sleep, and promptly from a nap. So a timer that matters is approached
/// in naps, and polled for at the very end. After a long sleep, that costs little enough for any timer.
TimePoint Loop::rising_time(TimePoint now) {
  constexpr Duration kLongSleep = 20ms;
  constexpr Duration kHeadStart = 600us;
  constexpr Duration kLeastPolled = 30us;
  if (timers_.empty()) return TimePoint::max();
  const auto [deadline, wait] = *timers_.begin();
  wait->punctual_ |= deadline - now >= kLongSleep;
  if (!wait->punctual_ || is_virtual()) return deadline;
  const Duration polled = std::max(kLeastPolled, oversleep_);
  return std::max(deadline - kHeadStart, std::min(now + kNap, deadline - polled));
}

void Loop::cancel(const std::exception_ptr& cause) {
  cancelled_ = true;
  while (!timers_.empty()) schedule(timers_.begin()->second->detach());
  while (Wait* const wait = untimed_.first()) schedule(wait->detach());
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
