#include <algorithm>
#include <deque>

#include "engine/async/group.h"
#include "engine/async/sync.h"
#include "workloads/training/loaders.h"

namespace stoker::training {
namespace {

class WindowLoader final : public Loader {
 public:
  WindowLoader(const LoaderSpec& spec, const SampleReader& reader)
      : spec_(spec), reader_(reader), handed_out_(reader_.loop()) {
    const uint64_t count = std::max<uint64_t>(spec.workers, 1);
    const Share steps{0, spec.step.steps};
    for (uint64_t index = 0; index < count; ++index) {
      workers_.emplace_back(reader_.loop()).samples = steps.part(index, count).count * spec.step.batch_size;
    }
  }

  Task<void> run() override {
    TaskGroup group(reader_.loop());
    for (uint64_t index = 0; index < workers_.size(); ++index) {
      if (!spec_.slides) group.spawn(work(index));
      for (uint64_t left = std::min(spec_.window, workers_[index].samples); spec_.slides && left > 0; --left)
        group.spawn(slide(index));
    }
    co_await group.join();
  }

  Task<TimePoint> next_batch() override {
    Worker& worker = workers_[delivered_ % workers_.size()];
    const uint64_t needed = (delivered_++ / workers_.size() + 1) * spec_.step.batch_size;
    while (worker.handed < needed) co_await handed_out_.wait();
    ++worker.batches_asked;
    hand_out(worker);
    co_return worker.fetched_at;
  }

 private:
  struct Worker {
    explicit Worker(Loop& loop) : window_opened(loop) {}
    WaitList window_opened;
    TimePoint fetched_at{};
    uint64_t batches_asked = 2;
    // Counts of its own samples:
    uint64_t samples = 0;
    uint64_t started = 0;
    uint64_t fetched = 0;  ///< in whole windows, unless they slide
    uint64_t handed = 0;
  };

  /// Passes fetched samples on as far as batches were asked for.
  void hand_out(Worker& worker) {
    const uint64_t handed = std::min(worker.fetched, worker.batches_asked * spec_.step.batch_size);
    while (worker.handed < handed && worker.window_opened.wake_one()) ++worker.handed;
    worker.handed = handed;
    handed_out_.wake_one();
  }

  /// One place in a sliding window. Samples make batches in the order in which they arrive.
  Task<void> slide(uint64_t index) {
    Worker& worker = workers_[index];
    while (worker.started < worker.samples) {
      if (worker.started >= worker.handed + spec_.reach()) {
        co_await worker.window_opened.wait();
        continue;
      }
      const uint64_t position = position_of(index, worker.started++);
      co_await reader_.read(position);
      ++worker.fetched;
      worker.fetched_at = reader_.loop().now();
      hand_out(worker);
    }
    worker.window_opened.wake_all();
  }

  Task<void> work(uint64_t index) {
    Worker& worker = workers_[index];
    const Duration stagger = spec_.step.compute_time * index;
    if (worker.samples > 0) co_await reader_.loop().sleep_for(stagger);
    while (worker.fetched < worker.samples) {
      // The next window begins when the last one starts being handed out.
      while (worker.fetched > 0 && worker.handed + spec_.window <= worker.fetched)
        co_await worker.window_opened.wait();
      const uint64_t end = std::min(worker.fetched + spec_.window, worker.samples);
      TaskGroup fetches(reader_.loop());
      for (uint64_t left = std::min(end - worker.fetched, spec_.fetchers); left > 0; --left)
        fetches.spawn(fetch(index, end));
      co_await fetches.join();
      worker.fetched = end;
      worker.fetched_at = reader_.loop().now();
      hand_out(worker);
    }
  }

  Task<void> fetch(uint64_t index, uint64_t end) {
    Worker& worker = workers_[index];
    while (worker.started < end) {
      const uint64_t position = position_of(index, worker.started++);
      co_await reader_.read(position);
    }
  }

  /// A worker's batches are every W-th, so the epoch reads the same files as with the batch loader.
  uint64_t position_of(uint64_t index, uint64_t sample) const {
    const uint64_t size = spec_.step.batch_size;
    return (sample / size * workers_.size() + index) * size + sample % size;
  }

  const LoaderSpec& spec_;
  SampleReader reader_;
  std::deque<Worker> workers_;
  uint64_t delivered_ = 0;
  WaitList handed_out_;
};

}  // namespace

std::unique_ptr<Loader> make_window_loader(const LoaderSpec& spec, const SampleReader& reader) {
  return std::make_unique<WindowLoader>(spec, reader);
}

}  // namespace stoker::training
