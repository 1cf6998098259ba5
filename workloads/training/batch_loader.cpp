#include <algorithm>
#include <deque>

#include "engine/async/group.h"
#include "engine/async/sync.h"
#include "workloads/training/loaders.h"

namespace stoker::training {
namespace {

class BatchLoader final : public Loader {
 public:
  BatchLoader(const LoaderSpec& spec, const SampleReader& reader)
      : spec_(spec),
        reader_(reader),
        dealt_(spec.batches_ahead()),
        read_at_(std::min(dealt_, spec.step.steps)),
        batch_read_(reader_.loop()) {
    for (uint64_t index = 0; index < spec.workers; ++index) workers_.emplace_back(reader_.loop());
  }

  Task<void> run() override {
    TaskGroup group(reader_.loop());
    for (uint64_t index = 0; index < workers_.size(); ++index) group.spawn(work(index));
    co_await group.join();
  }

  Task<TimePoint> next_batch() override {
    const uint64_t batch = delivered_++;
    if (workers_.empty()) {
      co_await read_batch(batch);
      co_return reader_.loop().now();
    }
    const Worker& worker = workers_[batch % workers_.size()];
    while (worker.batches_read <= batch / workers_.size()) co_await batch_read_.wait();
    workers_[dealt_++ % workers_.size()].dealt.wake_one();
    co_return read_at_[batch % read_at_.size()];
  }

 private:
  struct Worker {
    explicit Worker(Loop& loop) : dealt(loop) {}
    WaitList dealt;
    uint64_t batches_read = 0;
  };

  Task<void> read_batch(uint64_t batch) {
    return reader_.read(batch * spec_.step.batch_size, spec_.step.batch_size);
  }

  Task<void> work(uint64_t index) {
    Worker& worker = workers_[index];
    for (uint64_t batch = index; batch < spec_.step.steps; batch += workers_.size()) {
      while (batch >= dealt_) co_await worker.dealt.wait();
      co_await read_batch(batch);
      ++worker.batches_read;
      read_at_[batch % read_at_.size()] = reader_.loop().now();
      batch_read_.wake_one();
    }
  }

  const LoaderSpec& spec_;
  SampleReader reader_;
  std::deque<Worker> workers_;
  uint64_t dealt_;
  uint64_t delivered_ = 0;
  std::vector<TimePoint> read_at_;  ///< a ring, for the batches that are dealt and not yet delivered
  WaitList batch_read_;
};

}  // namespace

std::unique_ptr<Loader> make_batch_loader(const LoaderSpec& spec, const SampleReader& reader) {
  return std::make_unique<BatchLoader>(spec, reader);
}

}  // namespace stoker::training
