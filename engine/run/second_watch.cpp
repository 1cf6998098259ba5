#include "engine/run/second_watch.h"

#include <algorithm>
#include <condition_variable>
#include <utility>

namespace stoker {
namespace {

constexpr Duration kFlushPeriod = std::chrono::milliseconds(450);

int64_t seconds_between(TimePoint from, TimePoint to) { return (to - from) / std::chrono::seconds(1); }

}  // namespace

SecondWatch::SecondWatch(SampledStack stack, LaneGroup& lane_group, Cluster& cluster, SecondListener listener)
    : sampler_(std::move(stack)), lane_group_(lane_group), cluster_(cluster), listener_(std::move(listener)) {
  lane_group_.timeline().follow();
}

StackSampler::Moved SecondWatch::moved() const {
  const Meter::Totals totals = lane_group_.totals();
  return {totals.read_bytes, totals.write_bytes};
}

void SecondWatch::begin_phase(const PhaseSpec& spec, TimePoint cue) {
  flushed_ = {};
  if (spec.timed && !thread_.joinable()) {
    phases_.clear();
    sampler_.begin(moved());
    thread_ = std::jthread([this, cue, now = std::chrono::steady_clock::now()](const std::stop_token& stop) {
      record(stop, std::min(cue, now), now);
    });
  }
  phases_.push_back({spec, std::chrono::steady_clock::now()});
}

void SecondWatch::end_phase() {
  if (!phases_.empty()) phases_.back().to = std::min(phases_.back().to, std::chrono::steady_clock::now());
}

void SecondWatch::describe_phases(LiveSecond& second, TimePoint from) {
  const TimePoint to = from + std::chrono::seconds(1);
  while (!phases_.empty() && phases_.front().to <= from) phases_.pop_front();
  for (const PhaseSpan& phase : phases_) {
    if (phase.from >= to) break;
    second.phase = phase.spec.name;
    second.accelerators = phase.spec.accelerators;
    if (phase.spec.timed) second.timed_s += to_seconds(std::min(to, phase.to) - std::max(from, phase.from));
  }
}

void SecondWatch::record(const std::stop_token& stop, TimePoint origin, TimePoint looked) {
  // The kernel counts in milliseconds and in ticks, so a shorter stretch would show only their rounding.
  constexpr Duration kShortestStretch = std::chrono::milliseconds(50);
  std::mutex mutex;
  std::condition_variable_any stopped;
  std::unique_lock asleep(mutex);
  int64_t second = 0;
  for (bool is_last = false; !is_last;) {
    const TimePoint due = std::max(origin + std::chrono::seconds(second + 1), looked + kShortestStretch);
    is_last = stopped.wait_until(asleep, stop, due, [&] { return stop.stop_requested(); });
    const TimePoint now = std::chrono::steady_clock::now();
    if (now - looked < kShortestStretch) break;
    std::vector<GaugeReading> readings =
        sampler_.sample(to_seconds(now - std::exchange(looked, now)), moved());
    // After a pause, one look stands for all the seconds that it covers.
    for (const int64_t end = std::max(second + 1, seconds_between(origin, now)); second < end; ++second)
      telemetry_.add(second, readings);
    const std::lock_guard lock(mutex_);
    latest_ = std::move(readings);
  }
}

void SecondWatch::tick(TimePoint now) {
  // The lanes have had a tick's time to hand these over. What comes later is told with the next second.
  tell_until(whole_seconds_, now);
  const int64_t passed = thread_.joinable() ? seconds_between(lane_group_.timeline().origin(), now) : 0;
  if (passed <= whole_seconds_ && now - flushed_ < kFlushPeriod) return;
  whole_seconds_ = std::max(whole_seconds_, passed);
  flushed_ = now;
  if (!phases_.empty() && phases_.back().to > now) lane_group_.flush_meters();
}

void SecondWatch::tell_until(int64_t end, TimePoint now) {
  Timeline& timeline = lane_group_.timeline();
  for (; told_seconds_ < end; ++told_seconds_) {
    LiveSecond second{.rank = cluster_.rank(),
                      .second = told_seconds_,
                      .told_s = to_seconds(now - timeline.origin()),
                      .stalled_s = to_seconds(timeline.current_stall(now)),
                      .interval = timeline.take_until(told_seconds_)};
    describe_phases(second, timeline.origin() + std::chrono::seconds(told_seconds_));
    if (!listener_) continue;
    {
      const std::lock_guard lock(mutex_);
      second.readings = latest_;
    }
    const std::string text = dump_json(second, -1);
    cluster_.rank() == 0 ? listener_(text) : cluster_.post_news(text);
  }
  if (!listener_) return;
  for (const std::string& text : cluster_.take_news()) listener_(text);
}

const Telemetry& SecondWatch::finish(TimePoint now) {
  if (thread_.joinable()) {
    thread_.request_stop();
    thread_.join();
    tell_until(seconds_between(lane_group_.timeline().origin(), now) + 1, now);
  }
  return telemetry_;
}

}  // namespace stoker
