#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/async/chain.h"
#include "engine/async/poller.h"
#include "engine/async/task.h"
#include "engine/base/error.h"
#include "engine/record/histogram.h"

namespace stoker {

class Loop;

/// One coroutine's wait for a deadline, a WaitList, or both. It throws Stopped if the loop is cancelled.
class [[nodiscard]] Wait {
 public:
  static constexpr TimePoint kNoDeadline = TimePoint::max();

  Wait(Loop& loop, Chain<Wait>* queue, TimePoint deadline, bool punctual = false)
      : loop_(&loop), queue_(queue), deadline_(deadline), punctual_(punctual) {}

  bool await_ready() const;
  void await_suspend(std::coroutine_handle<> handle);
  /// False if the deadline ended the wait.
  bool await_resume() const;

 private:
  friend class Loop;
  friend class WaitList;
  /// Leaves every list, and returns the coroutine to resume.
  std::coroutine_handle<> detach();

  Loop* loop_;
  Chain<Wait>* queue_;
  TimePoint deadline_;
  bool punctual_;
  bool timed_out_ = false;
  std::coroutine_handle<> handle_;
  Chain<Wait>::Link in_queue_;
  Chain<Wait>::Link in_untimed_;
  std::multimap<TimePoint, Wait*>::iterator in_timers_;
};

/// Runs coroutines on one thread, and owns their time. Only post() may be called from another thread.
///
/// The first error in any task cancels the loop: every wait then throws Stopped, so all tasks unwind.
/// I/O that has started is still awaited, because the kernel may yet write its buffer.
class Loop {
 public:
  explicit Loop(std::unique_ptr<Poller> poller);
  Loop(const Loop&) = delete;

  TimePoint now() const { return poller_->now(); }
  bool is_virtual() const { return poller_->is_virtual(); }
  Poller& poller() { return *poller_; }

  Wait sleep_until(TimePoint deadline) { return {*this, nullptr, deadline}; }
  Wait sleep_for(Duration duration) { return sleep_until(now() + duration); }
  /// Wakes within a microsecond or so rather than a hundred, for some tens of microseconds of CPU.
  Wait sleep_punctually_until(TimePoint deadline) { return {*this, nullptr, deadline, true}; }

  struct [[nodiscard]] Yield {
    Loop* loop;
    bool await_ready() const noexcept { return false; }
    void await_suspend(std::coroutine_handle<> handle) const { loop->schedule(handle); }
    void await_resume() const { loop->throw_if_cancelled(); }
  };
  /// Lets timers and other tasks run. Work of more than about 100 µs yields between slices.
  Yield yield() { return {this}; }

  void schedule(std::coroutine_handle<> handle) {
    check_thread();
    ready_.push_back(handle);
  }
  /// Calls the function on the loop's thread, soon.
  void post(std::function<void()> call);

  /// Runs the task to its end and returns its value, or throws the error that cancelled the loop.
  template <typename T>
  T run(Task<T> task) {
    prepare_thread();
    task.await_ready();
    while (!task.done()) turn([&task] { return task.done(); });
    if (const std::exception_ptr cause = recover()) std::rethrow_exception(cause);
    return task.await_resume();
  }

  /// Call once on the loop's thread before turn().
  static void prepare_thread();
  /// One round of timers, tasks, posts and I/O. It sleeps if there is nothing to do, unless `finished`.
  void turn(const std::function<bool()>& finished);

  /// The first cause other than Stopped is kept, and reported to the listener.
  void cancel(const std::exception_ptr& cause = nullptr);
  void on_failure(std::function<void(const std::exception_ptr&)> listener) {
    on_failure_ = std::move(listener);
  }
  bool cancelled() const { return cancelled_; }
  void throw_if_cancelled() const {
    if (cancelled_) throw Stopped();
  }
  /// Makes waits work again once all tasks have unwound, and returns the cause.
  std::exception_ptr recover();

  /// Calls `tick` about every `period`, even when cancelled.
  void every(Duration period, std::function<void()> tick);

  /// How late timers fired: the client's delay, never the storage's.
  Histogram& lateness() { return lateness_; }
  /// The time spent with nothing to do.
  Duration idle_time() const { return idle_; }

 private:
  friend class Wait;
  void check_thread() const {
    invariant(thread_ == std::this_thread::get_id() || thread_ == std::thread::id(),
              "only a loop's own thread uses it");
  }
  bool fire_timers();
  bool run_ready();
  bool run_posts();
  void sleep();
  TimePoint rising_time(TimePoint now);
  void note_oversleep(Duration late);

  std::unique_ptr<Poller> poller_;
  std::thread::id thread_;  ///< that first turned it
  std::deque<std::coroutine_handle<>> ready_;
  std::multimap<TimePoint, Wait*> timers_;
  Chain<Wait> untimed_;  ///< the other waits, for cancel()
  bool cancelled_ = false;
  std::exception_ptr cause_;
  std::function<void(const std::exception_ptr&)> on_failure_;

  std::function<void()> tick_;
  Duration tick_period_{};
  TimePoint next_tick_ = TimePoint::max();

  std::mutex inbox_mutex_;
  std::vector<std::function<void()>> inbox_;
  std::atomic<bool> inbox_filled_ = false;

  Histogram lateness_;
  Duration idle_{};
  std::optional<TimePoint> polled_until_;  ///< the end of the last turn, if that only polled the clock
  Duration oversleep_{};                   ///< how late this core wakes from a nap, nine times in ten
};

}  // namespace stoker
