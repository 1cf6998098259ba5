#include <algorithm>
#include <deque>
#include <utility>

#include "engine/async/group.h"
#include "engine/async/sync.h"
#include "workloads/training/loaders.h"
#include "workloads/training/record_stream.h"

namespace stoker::training {
namespace {

class ShardLoader final : public Loader {
 public:
  ShardLoader(const LoaderSpec& spec, const SampleReader& reader)
      : spec_(spec), reader_(reader), batch_made_(reader_.loop()) {
    while (workers_.size() < std::clamp<uint64_t>(spec.workers, 1, reader_.file_count()))
      workers_.emplace_back(reader_.loop());
  }

  Task<void> run() override {
    TaskGroup group(reader_.loop());
    for (uint64_t index = 0; index < workers_.size(); ++index) group.spawn(work(index));
    co_await group.join();
  }

  /// Asks the workers in turn, so a slow one holds up the rest. Their last, short batches are joined.
  Task<TimePoint> next_batch() override {
    for (size_t idle = 0; held_ < spec_.step.batch_size; turn_ = (turn_ + 1) % workers_.size()) {
      Worker& worker = workers_[turn_];
      worker.asked = true;
      worker.has_room.wake_one();
      while (worker.batches.empty() && !worker.ended) co_await batch_made_.wait();
      worker.asked = false;
      if (worker.batches.empty()) {
        if (++idle % workers_.size() == 0) start_over();
        continue;
      }
      idle = 0;
      held_ += worker.batches.front().samples;
      made_at_ = std::max(made_at_, worker.batches.front().made_at);
      worker.batches.pop_front();
      worker.has_room.wake_one();
    }
    held_ -= spec_.step.batch_size;
    if (++delivered_ == spec_.step.steps) start_over();
    co_return made_at_;
  }

 private:
  struct Batch {
    uint64_t samples = 0;
    TimePoint made_at;
  };
  struct Worker {
    explicit Worker(Loop& loop) : has_room(loop) {}
    WaitList has_room;
    std::deque<Batch> batches;
    uint64_t unused = 0;    ///< samples that were read, and are in no batch yet
    uint64_t in_batch = 0;  ///< that it is making
    Duration overslept{};
    bool asked = false;
    bool ended = false;
  };

  bool finished() const { return delivered_ == spec_.step.steps; }

  bool must_wait(const Worker& worker) const {
    return !finished() && worker.in_batch == 0 &&
           worker.batches.size() >= std::max<uint64_t>(spec_.batches_of_a_worker(), worker.asked ? 1 : 0);
  }

  /// Shards that hold fewer samples than was judged are read again.
  void start_over() {
    for (Worker& worker : workers_) {
      worker.ended = false;
      worker.has_room.wake_one();
    }
  }

  void hand_over(Worker& worker) {
    worker.batches.push_back({std::exchange(worker.in_batch, 0), reader_.loop().now()});
    batch_made_.wake_one();
  }

  Task<void> work(uint64_t index) {
    Worker& worker = workers_[index];
    while (!finished()) {
      for (uint64_t nth = index; nth < reader_.file_count() && !finished(); nth += workers_.size())
        co_await read_shard(worker, reader_.file_at(nth));
      co_await use_samples(worker, 0);
      if (worker.in_batch > 0) hand_over(worker);
      worker.ended = true;
      batch_made_.wake_one();
      while (worker.ended && !finished()) co_await worker.has_room.wait();
    }
  }

  Task<void> read_shard(Worker& worker, uint64_t file) {
    while (must_wait(worker)) co_await worker.has_room.wait();
    if (finished()) co_return;
    RecordStream shard(reader_, file);
    co_await shard.open();
    while (!finished()) {
      const uint64_t samples = co_await shard.read_record(spec_.transfer_bytes);
      worker.unused += samples;
      if (shard.at_end()) break;
      if (worker.unused > spec_.shuffle_size) co_await use_samples(worker, spec_.shuffle_size);
      while (must_wait(worker)) co_await worker.has_room.wait();
    }
    co_await shard.close();
    co_await use_samples(worker, spec_.shuffle_size);
  }

  /// All but the `kept` that stay in the shuffle buffer.
  Task<void> use_samples(Worker& worker, uint64_t kept) {
    for (; worker.unused > kept && !finished(); --worker.unused) {
      while (must_wait(worker)) co_await worker.has_room.wait();
      if (reader_.preprocesses() && !finished()) co_await reader_.preprocess(worker.overslept);
      if (++worker.in_batch == spec_.step.batch_size) hand_over(worker);
    }
  }

  const LoaderSpec& spec_;
  SampleReader reader_;
  std::deque<Worker> workers_;
  size_t turn_ = 0;
  uint64_t held_ = 0;       ///< samples that were taken from the workers, and not yet delivered
  uint64_t delivered_ = 0;  ///< batches
  TimePoint made_at_{};
  WaitList batch_made_;
};

}  // namespace

std::unique_ptr<Loader> make_shard_loader(const LoaderSpec& spec, const SampleReader& reader) {
  return std::make_unique<ShardLoader>(spec, reader);
}

}  // namespace stoker::training
