#include "engine/async/poller.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace stoker {
namespace {

class ClockPoller final : public Poller {
 public:
  void wait(std::optional<TimePoint> deadline) override {
    std::unique_lock lock(mutex_);
    const auto take_wake = [this] { return std::exchange(woken_, false); };
    if (deadline) {
      changed_.wait_until(lock, *deadline, take_wake);
    } else {
      changed_.wait(lock, take_wake);
    }
  }

  void wake() override {
    const std::lock_guard lock(mutex_);
    woken_ = true;
    changed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
};

class VirtualPoller final : public Poller {
 public:
  TimePoint now() const override { return now_; }
  bool is_virtual() const override { return true; }
  void wait(std::optional<TimePoint> deadline) override { now_ = std::max(now_, deadline.value_or(now_)); }
  void wake() override {}

 private:
  TimePoint now_{};
};

}  // namespace

std::unique_ptr<Poller> make_clock_poller() { return std::make_unique<ClockPoller>(); }
std::unique_ptr<Poller> make_virtual_poller() { return std::make_unique<VirtualPoller>(); }

}  // namespace stoker
