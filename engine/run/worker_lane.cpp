#include "engine/run/worker_lane.h"

#include <future>

namespace stoker {

WorkerLane::WorkerLane(int index, int count, Loop& main_loop, Backend& backend, Timeline& timeline,
                       const StorageMaker& make_storage, Listener listener)
    : index_(index), count_(count), listener_(std::move(listener)) {
  if (main_loop.is_virtual()) {
    loop_ = &main_loop;
    equip(make_storage, timeline);
    return;
  }
  // A ring belongs to the thread that made it.
  std::promise<void> equipped;
  std::future<void> ready = equipped.get_future();
  thread_ = std::thread([this, &backend, &make_storage, &timeline, equipped = std::move(equipped)]() mutable {
    try {
      own_loop_ = std::make_unique<Loop>(backend.make_poller());
      loop_ = own_loop_.get();
      loop_->on_failure(listener_.failed);
      equip(make_storage, timeline);
      equipped.set_value();
    } catch (...) {
      equipped.set_exception(std::current_exception());
      return;
    }
    Loop::prepare_thread();
    const std::function<bool()> finished = [this] { return quit_; };
    try {
      while (!quit_) loop_->turn(finished);
    } catch (...) {
      listener_.failed(std::current_exception());  // The ring is lost; the session gives up on its tasks.
    }
  });
  try {
    ready.get();
  } catch (...) {
    thread_.join();
    throw;
  }
}

WorkerLane::~WorkerLane() {
  if (!thread_.joinable()) return;
  loop_->post([this] {
    storage_.reset();
    quit_ = true;
  });
  thread_.join();
}

void WorkerLane::equip(const StorageMaker& make_storage, Timeline& timeline) {
  meter_.emplace(*loop_, timeline);
  storage_ = make_storage(*loop_, *meter_);
  at_barrier_.emplace(*loop_);
}

// The barrier's release is always posted to the loop, so it cannot run before this task waits for it.
Wait WorkerLane::barrier() {
  listener_.arrived();
  return at_barrier_->wait();
}

void WorkerLane::release_barrier() {
  loop_->post([this] {
    barrier_opened_ = loop_->now();
    at_barrier_->wake_all();
  });
}

void WorkerLane::start(const LaneWork& work, bool timed) {
  loop_->post([this, &work, timed] {
    work_ = perform(work, timed);
    work_->await_ready();
  });
}

Task<void> WorkerLane::perform(const LaneWork& work, bool timed) {
  const TimePoint started = loop_->now();
  const Duration idle_before = loop_->idle_time();
  loop_->lateness() = {};
  try {
    Task<void> task = work(*this);
    co_await task;
  } catch (...) {
    listener_.failed(std::current_exception());
  }
  busy_ = loop_->now() - started - (loop_->idle_time() - idle_before);
  meter_->flush();
  if (timed && own_loop_) meter_->histogram("timer_lateness").merge(loop_->lateness());
  listener_.finished();
}

}  // namespace stoker
