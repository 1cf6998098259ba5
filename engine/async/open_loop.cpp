#include "engine/async/open_loop.h"

#include <algorithm>
#include <cmath>

namespace stoker {

PoissonTimes::PoissonTimes(uint64_t count, Duration span, uint64_t seed)
    : random_(seed), left_(count), span_(span), remaining_ns_(static_cast<double>(span.count())) {
  draw();
}

void PoissonTimes::advance() {
  --left_;
  draw();
}

/// The next arrival is the earliest of those left, which lie evenly over the time that remains.
void PoissonTimes::draw() {
  if (left_ == 0) return;
  remaining_ns_ += remaining_ns_ * std::expm1(-random_.exponential(1) / static_cast<double>(left_));
  next_ = span_ - Duration(static_cast<int64_t>(remaining_ns_));
}

OpenLoop::OpenLoop(Loop& loop, const Spec& spec, Histogram& send_delay)
    : loop_(loop),
      spec_(spec),
      send_delay_(send_delay),
      times_(spec.count, spec.span, spec.seed),
      freed_(loop) {}

void OpenLoop::Next::await_suspend(std::coroutine_handle<> worker) const {
  arrivals->free_.push_back(worker);
  arrivals->freed_.wake_one();
}

Task<void> OpenLoop::dispatch() {
  std::exception_ptr stop;
  try {
    co_await send_all();
  } catch (...) {
    stop = std::current_exception();
  }
  closed_ = true;
  for (const std::coroutine_handle<> worker : free_) loop_.schedule(worker);
  free_.clear();
  if (stop) std::rethrow_exception(stop);
}

Task<void> OpenLoop::send_all() {
  constexpr uint64_t kSentInATurn = 16;
  // The last requests may wait a little, as any other may.
  const Duration grace = std::max<Duration>(spec_.span / 50, std::chrono::milliseconds(20));
  const TimePoint start = loop_.now();
  const TimePoint last_call = spec_.serves_backlog ? Wait::kNoDeadline : start + spec_.span + grace;
  TimePoint free_since = start;
  uint64_t in_this_turn = 0;
  while (times_.left() > 0) {
    const TimePoint due = start + times_.next();
    const TimePoint now = loop_.now();
    longest_wait_ = std::max(longest_wait_, now - due);
    if (now >= last_call) break;
    if (due > now) {
      in_this_turn = 0;
      co_await loop_.sleep_punctually_until(due);
    } else if (free_.empty()) {
      co_await freed_.wait_until(last_call);
      free_since = loop_.now();
    } else if (++in_this_turn > kSentInATurn) {
      in_this_turn = 0;
      co_await loop_.yield();
    } else {
      current_ = {sent(), due};
      const std::coroutine_handle<> worker = free_.back();
      free_.pop_back();
      worker.resume();
      // After a sleep this code is cold and slow, so it waits until the request is under way.
      send_delay_.record(now - std::max(due, free_since));
      times_.advance();
    }
  }
  co_await loop_.sleep_until(start + spec_.span);
}

uint64_t OpenLoop::most_backlog() const {
  const double share = to_seconds(longest_wait_) / std::max(to_seconds(spec_.span), 1e-9);
  return std::max(unsent(), static_cast<uint64_t>(std::min(share, 1.0) * static_cast<double>(spec_.count)));
}

}  // namespace stoker
