#include <algorithm>
#include <deque>

#include "engine/async/group.h"
#include "engine/async/sync.h"
#include "workloads/training/loaders.h"

namespace stoker::training {
namespace {

class RowGroupLoader final : public Loader {
 public:
  RowGroupLoader(const LoaderSpec& spec, const SampleReader& reader)
      : spec_(spec), reader_(reader), rows_arrived_(reader_.loop()) {
    const std::vector<Portion> portions = reader_.portions();
    const size_t count = std::clamp<size_t>(spec.workers, 1, portions.size());
    for (size_t index = 0; index < count; ++index) workers_.emplace_back(reader_.loop());
    for (size_t nth = 0; nth < portions.size(); ++nth) {
      workers_[nth % count].portions.push_back(portions[nth]);
      workers_[nth % count].rows += portions[nth].samples;
    }
  }

  Task<void> run() override {
    TaskGroup group(reader_.loop());
    for (Worker& worker : workers_) group.spawn(work(worker));
    co_await group.join();
  }

  Task<TimePoint> next_batch() override {
    const uint64_t batch = spec_.step.batch_size;
    if (Worker* worker = next_with_a_batch()) {
      worker->rows_delivered += batch;
      take_arrivals(*worker);
      while (worker->rows_taken < worker->rows_delivered) co_await rows_arrived_.wait();
    } else {
      // The last batches are made of what each worker has left over.
      for (Worker& each : workers_) {
        while (each.rows_taken < each.rows) co_await rows_arrived_.wait();
      }
    }
    if (++delivered_ >= spec_.step.steps) {
      for (Worker& each : workers_) each.window_moved.wake_all();
    }
    co_return last_arrival_;
  }

 private:
  struct Fetch {
    uint64_t file = 0;
    const formats::SampleGroup* group = nullptr;  ///< null for a file that is read whole
    uint64_t rows = 0;
    bool arrived = false;
  };
  struct Worker {
    explicit Worker(Loop& loop) : window_moved(loop) {}
    WaitList window_moved;
    std::vector<Portion> portions;  ///< each shrinks from its front as its row groups are started
    size_t next_portion = 0;
    std::deque<Fetch> window;
    uint64_t rows = 0;
    uint64_t rows_taken = 0;  ///< out of the window
    uint64_t rows_delivered = 0;
  };

  bool finished() const { return delivered_ == spec_.step.steps; }

  Worker* next_with_a_batch() {
    for (size_t tried = 0; tried < workers_.size(); ++tried) {
      Worker& worker = workers_[turn_++ % workers_.size()];
      if (worker.rows - worker.rows_delivered >= spec_.step.batch_size) return &worker;
    }
    return nullptr;
  }

  /// Row groups leave the window in order, as far as two batches ahead of the accelerator.
  void take_arrivals(Worker& worker) {
    const uint64_t asked = worker.rows_delivered + 2 * spec_.step.batch_size;
    while (!worker.window.empty() && worker.window.front().arrived && worker.rows_taken < asked) {
      worker.rows_taken += worker.window.front().rows;
      worker.window.pop_front();
      worker.window_moved.wake_one();
      rows_arrived_.wake_one();
    }
  }

  Fetch& start_next(Worker& worker) {
    Portion& portion = worker.portions[worker.next_portion];
    Fetch fetch{.file = portion.file, .rows = portion.samples};
    if (spec_.kind == LoaderSpec::Kind::row_group) {
      fetch.group = &reader_.dataset().index_of(portion.file).block_of(portion.first);
      fetch.rows =
          std::min(portion.samples, fetch.group->first_sample + fetch.group->samples - portion.first);
    }
    portion.first += fetch.rows;
    portion.samples -= fetch.rows;
    if (portion.samples == 0) ++worker.next_portion;
    return worker.window.emplace_back(fetch);
  }

  Task<void> work(Worker& worker) {
    for (const Portion& portion : worker.portions) {
      if (spec_.kind == LoaderSpec::Kind::row_group && !finished())
        co_await reader_.read_footer(portion.file);
    }
    TaskGroup fetchers(reader_.loop());
    for (uint64_t left = std::min(spec_.window, spec_.fetchers); left > 0; --left)
      fetchers.spawn(fetch(worker));
    co_await fetchers.join();
  }

  Task<void> fetch(Worker& worker) {
    while (!finished() && worker.next_portion < worker.portions.size()) {
      if (worker.window.size() == spec_.reach()) {
        co_await worker.window_moved.wait();
        continue;
      }
      Fetch& own = start_next(worker);
      co_await reader_.read_block(own.file, own.group);
      own.arrived = true;
      last_arrival_ = reader_.loop().now();
      take_arrivals(worker);
    }
  }

  const LoaderSpec& spec_;
  SampleReader reader_;
  std::deque<Worker> workers_;
  uint64_t turn_ = 0;
  uint64_t delivered_ = 0;
  TimePoint last_arrival_{};
  WaitList rows_arrived_;
};

}  // namespace

std::unique_ptr<Loader> make_row_group_loader(const LoaderSpec& spec, const SampleReader& reader) {
  return std::make_unique<RowGroupLoader>(spec, reader);
}

}  // namespace stoker::training
