#include "engine/async/offload.h"

#include <condition_variable>
#include <thread>

namespace stoker {
namespace {

/// Gives every job a thread at once, reusing idle ones.
class GrowingPool {
 public:
  void submit(std::function<void()> job) {
    const std::lock_guard lock(mutex_);
    if (idle_ <= jobs_.size()) {
      std::thread([this] { serve(); }).detach();
      ++idle_;
    }
    jobs_.push_back(std::move(job));
    arrived_.notify_one();
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      arrived_.wait(lock, [this] { return !jobs_.empty(); });
      const std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      --idle_;
      lock.unlock();
      job();
      lock.lock();
      ++idle_;
    }
  }

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<std::function<void()>> jobs_;
  size_t idle_ = 0;
};

GrowingPool& pool() {
  static auto* const instance = new GrowingPool;  // Never destroyed: a thread may be stuck in a hung mount.
  return *instance;
}

struct Offloaded {
  Loop* loop;
  const std::function<void()>* work;
  std::exception_ptr* error;

  bool await_ready() const noexcept { return false; }
  void await_suspend(std::coroutine_handle<> handle) const {
    pool().submit([job = *this, handle] {
      try {
        (*job.work)();
      } catch (...) {
        *job.error = std::current_exception();
      }
      job.loop->post([handle] { handle.resume(); });
    });
  }
  void await_resume() const noexcept {}
};

}  // namespace

void run_in_background(std::function<void()> job) { pool().submit(std::move(job)); }

Task<void> offload(Loop& loop, const std::function<void()>& work) {
  if (loop.is_virtual()) {
    work();
    co_return;
  }
  std::exception_ptr error;
  const Offloaded offloaded{&loop, &work, &error};
  co_await offloaded;
  if (error) std::rethrow_exception(error);
}

}  // namespace stoker
