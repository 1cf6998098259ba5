#include "runner/live_run.h"

#include <algorithm>
#include <utility>

namespace stoker {

LiveRun::LiveRun(LiveFeed* feed, std::string name) : feed_(feed), name_(std::move(name)) {}

void LiveRun::begin(const Evidence& planned) {
  const std::lock_guard lock(mutex_);
  blank_.run = planned.run;
  if (!name_.empty()) blank_.run.workload = name_;
  for (const Host& host : planned.plan.hosts) blank_.hosts.push_back(host.name);
}

SecondListener LiveRun::listener() {
  return [this](const std::string& text) { take(text); };
}

void LiveRun::take(const std::string& text) {
  // A host that falls further behind holds nobody up. Its bytes then go in a later line.
  constexpr int64_t kLongestWaitS = 3;
  const Json parsed = Json::parse(text, nullptr, false);
  if (!parsed.is_object()) return;
  auto second = parsed.get<LiveSecond>();
  const std::lock_guard lock(mutex_);
  if (second.rank < 0 || second.rank >= std::ssize(blank_.hosts)) return;
  if (!std::exchange(has_origin_, true))
    blank_.origin = std::chrono::steady_clock::now() - from_seconds(second.told_s);
  const int64_t index = std::max(second.second, next_second_);
  LiveLine& line = waiting_.try_emplace(index, blank_).first->second;
  line.second = index;
  line.total.merge(second.interval);
  line.ranks.push_back(std::move(second));
  while (!waiting_.empty()) {
    const LiveLine& oldest = waiting_.begin()->second;
    const auto told = std::ranges::count(oldest.ranks, oldest.second, &LiveSecond::second);
    if (told < std::ssize(blank_.hosts) && index - oldest.second < kLongestWaitS) break;
    show_oldest();
  }
}

void LiveRun::show_oldest() {
  constexpr size_t kRecentSeconds = 3;
  LiveLine line = std::move(waiting_.extract(waiting_.begin()).mapped());
  next_second_ = line.second + 1;
  if (feed_ != nullptr) feed_->show(line);
  recent_.push_back(std::move(line.total));
  if (recent_.size() > kRecentSeconds) recent_.pop_front();
}

void LiveRun::finish() {
  const std::lock_guard lock(mutex_);
  while (!waiting_.empty()) show_oldest();
  recent_.clear();
}

LiveRun::Recent LiveRun::recent() const {
  const std::lock_guard lock(mutex_);
  Recent recent;
  for (const Interval& interval : recent_) {
    recent.bytes_per_s +=
        static_cast<double>(interval.read_bytes + interval.write_bytes) / static_cast<double>(recent_.size());
    recent.latency.merge(interval.latency);
  }
  return recent;
}

}  // namespace stoker
