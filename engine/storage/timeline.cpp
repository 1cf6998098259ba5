#include <algorithm>
#include <utility>

#include "engine/storage/meter.h"

namespace stoker {
namespace {

constexpr Duration kShortestListedStall = std::chrono::milliseconds(250);
constexpr size_t kMostListedStalls = 100;
/// Progress is published no more often than this, so that loops rarely write the line that they share.
constexpr Duration kProgressGrain = std::chrono::microseconds(100);

}  // namespace

void Timeline::start(TimePoint now, TimePoint origin) {
  if (!origin_) origin_ = origin;
  last_progress_ = now;
  recording_ = true;
}

Duration Timeline::stall_between(TimePoint progress, TimePoint now) const {
  TimePoint waiting_since = TimePoint::max();
  for (const Meter* meter : meters_) waiting_since = std::min(waiting_since, meter->waiting_since_.load());
  const TimePoint began = std::max(progress, waiting_since);
  return began < now ? now - began : Duration::zero();
}

Duration Timeline::current_stall(TimePoint now) const {
  return recording() ? stall_between(last_progress_, now) : Duration::zero();
}

void Timeline::note_stall(TimePoint now) { note_wait(last_progress_.load(std::memory_order_relaxed), now); }

void Timeline::note_progress(TimePoint now) {
  TimePoint before = last_progress_.load(std::memory_order_relaxed);
  if (now - before < kProgressGrain || !last_progress_.compare_exchange_strong(before, now)) return;
  note_wait(before, now);
}

void Timeline::note_wait(TimePoint progress, TimePoint now) {
  if (now - progress > std::min(longest_stall(), kShortestListedStall))
    keep_stall(stall_between(progress, now), now);
}

void Timeline::note_write(TimePoint waiting_since, TimePoint now) {
  TimePoint before = last_write_.load(std::memory_order_relaxed);
  if (!recording() || now - before < kProgressGrain || !last_write_.compare_exchange_strong(before, now))
    return;
  const Duration length = now - std::max(before, waiting_since);
  if (length >= kShortestListedStall) keep_stall(length, now);
}

void Timeline::keep_stall(Duration length, TimePoint end) {
  const std::lock_guard lock(mutex_);
  longest_stall_ns_ = std::max(longest_stall(), length).count();
  if (length < kShortestListedStall) return;
  Stall stall{to_seconds(end - length - origin()), to_seconds(length)};
  // A stall of the writes may hold stalls of all I/O.
  for (; !stalls_.empty() && stalls_.back().start_s + stalls_.back().length_s > stall.start_s + 1e-6;
       stalls_.pop_back()) {
    const double earlier_s = std::max(0.0, stall.start_s - stalls_.back().start_s);
    stall = {stall.start_s - earlier_s, stall.length_s + earlier_s};
  }
  stalls_.push_back(stall);
  if (stalls_.size() > kMostListedStalls) {
    stalls_.erase(std::min_element(stalls_.begin(), stalls_.end(),
                                   [](const Stall& a, const Stall& b) { return a.length_s < b.length_s; }));
  }
}

/// The caller holds the mutex.
void Timeline::add(int64_t second, const Interval& interval) {
  series_.add(second, interval);
  if (!followed_) return;
  untaken_[second].merge(interval);
  untaken_latencies_.requests.merge(interval.latency);
}

Interval Timeline::take_until(int64_t second) {
  const std::lock_guard lock(mutex_);
  Interval taken;
  while (!untaken_.empty() && untaken_.begin()->first <= second)
    taken.merge(untaken_.extract(untaken_.begin()).mapped());
  return taken;
}

Timeline::Latencies Timeline::take_latencies() {
  const std::lock_guard lock(mutex_);
  return std::exchange(untaken_latencies_, {});
}

Series Timeline::series() const {
  const std::lock_guard lock(mutex_);
  return series_;
}

std::vector<Stall> Timeline::stalls() const {
  const std::lock_guard lock(mutex_);
  return stalls_;
}

}  // namespace stoker
