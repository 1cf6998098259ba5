#include "engine/run/interference_watch.h"

#include <unistd.h>

#include <algorithm>

namespace stoker {
namespace {

constexpr Duration kBeatPeriod = std::chrono::milliseconds(10);
/// A busy scheduler makes a thread wait this long.
constexpr Duration kOrdinaryDelay = std::chrono::milliseconds(20);
constexpr Duration kShortestPause = std::chrono::milliseconds(250);
constexpr size_t kMostPauses = 100;

TimePoint real_now() { return std::chrono::steady_clock::now(); }

}  // namespace

InterferenceWatch::InterferenceWatch() : due_(real_now() + kBeatPeriod), thread_([this] { beat(); }) {}

InterferenceWatch::~InterferenceWatch() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  ended_.notify_one();
  thread_.join();
}

void InterferenceWatch::beat() {
  std::unique_lock lock(mutex_);
  thread_id_ = gettid();
  while (!ended_.wait_for(lock, kBeatPeriod, [this] { return ending_; })) {
    const TimePoint now = real_now();
    note_delay(now);
    due_ = now + kBeatPeriod;
  }
}

void InterferenceWatch::note_delay(TimePoint now) const {
  const Duration delay = now - due_;
  longest_delay_ = std::max(longest_delay_, delay);
  if (delay < kOrdinaryDelay) return;
  late_ += delay;
  if (delay >= kShortestPause) pauses_.push_back({due_, now});
  if (pauses_.size() > kMostPauses)
    pauses_.erase(
        std::ranges::min_element(pauses_, {}, [](const Pause& pause) { return pause.to - pause.from; }));
  due_ = now;
}

TimePoint InterferenceWatch::running_for(Duration span, TimePoint now) const {
  const std::lock_guard lock(mutex_);
  if (now - due_ >= kShortestPause) note_delay(now);
  TimePoint since = now - span;
  for (auto pause = pauses_.rbegin(); pause != pauses_.rend() && pause->to > since; ++pause)
    since -= pause->to - pause->from;
  return since;
}

void InterferenceWatch::begin_phase() {
  before_ = read_contention();
  const std::lock_guard lock(mutex_);
  note_delay(real_now());
  late_ = longest_delay_ = {};
}

Interference InterferenceWatch::end_phase(TimePoint due, TimePoint started, Duration length) {
  Interference seen;
  int64_t own_thread = 0;
  {
    const std::lock_guard lock(mutex_);
    note_delay(real_now());
    for (const Pause& pause : pauses_) {
      const TimePoint from = std::max(pause.from, due);
      const Duration inside = std::min(pause.to, started + length) - from;
      if (inside >= kShortestPause) seen.pauses.push_back({to_seconds(from - started), to_seconds(inside)});
    }
    seen.stopped_s = to_seconds(std::min(late_, length));
    seen.longest_delay_s = to_seconds(std::min(longest_delay_, length));
    own_thread = thread_id_;
  }
  const Contention after = read_contention();
  for (const auto& [thread, total_s] : after.run_queue_s) {
    const double waited_s = std::max(0.0, total_s - before_.run_queue_s[thread]);
    // The watch's thread wakes so often that its waits say little of the others'.
    if (thread == own_thread) {
      seen.stopped_s = std::max(0.0, seen.stopped_s - waited_s);
    } else {
      seen.run_queue_s = std::max(seen.run_queue_s, waited_s);
    }
  }
  seen.throttled_s = std::max(0.0, after.throttled_s - before_.throttled_s);
  seen.stolen_s = std::max(0.0, after.stolen_s - before_.stolen_s);
  seen.host_cpu_s = std::max(0.0, after.host_cpu_s - before_.host_cpu_s);
  const auto growth = [](uint64_t from, uint64_t to) { return to > from ? to - from : 0; };
  seen.own_write_bytes = growth(before_.own_write_bytes, after.own_write_bytes);
  seen.unflushed_bytes =
      std::min(before_.unflushed_bytes, growth(written_until_last_phase_, before_.own_write_bytes));
  written_until_last_phase_ = after.own_write_bytes;
  return seen;
}

}  // namespace stoker
