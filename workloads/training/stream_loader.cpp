#include <algorithm>
#include <deque>

#include "engine/async/group.h"
#include "engine/async/sync.h"
#include "workloads/training/loaders.h"
#include "workloads/training/record_stream.h"

namespace stoker::training {
namespace {

class StreamLoader final : public Loader {
 public:
  StreamLoader(const LoaderSpec& spec, const SampleReader& reader)
      : spec_(spec),
        reader_(reader),
        files_(reader_.file_count()),
        needed_(spec.step.steps * spec.step.batch_size),
        records_taken_(reader_.loop()) {
    while (streams_.size() < std::clamp<uint64_t>(spec.workers, 1, files_))
      streams_.emplace_back(reader_.loop());
  }

  Task<void> run() override {
    TaskGroup group(reader_.loop());
    for (uint64_t index = 0; index < streams_.size(); ++index) group.spawn(work(index));
    co_await group.join();
  }

  Task<TimePoint> next_batch() override {
    ++asked_;
    interleave();
    while (taken_ < records_for(asked_)) co_await records_taken_.wait();
    co_return last_arrival_;
  }

 private:
  struct Stream {
    explicit Stream(Loop& loop) : drained(loop) {}
    WaitList drained;
    uint64_t waiting = 0;  ///< records that were read but not yet taken
    bool ended = false;
  };
  static constexpr uint64_t kRecordsAhead = 2;

  bool finished() const { return taken_ == needed_; }
  /// A batch leaves the shuffle buffer only while that is full.
  uint64_t records_for(uint64_t batches) const {
    return std::min(needed_, batches * spec_.step.batch_size + spec_.shuffle_size);
  }

  /// Takes a record from each stream in turn, so a slow one holds up the rest.
  void interleave() {
    const uint64_t room = records_for(asked_ + spec_.prefetch_size);
    for (size_t idle = 0; taken_ < room; turn_ = (turn_ + 1) % streams_.size()) {
      Stream& stream = streams_[turn_];
      if (stream.waiting > 0) {
        ++taken_;
        idle = 0;
        if (--stream.waiting < kRecordsAhead && !stream.ended) stream.drained.wake_one();
      } else if (!stream.ended) {
        break;
      } else if (++idle == streams_.size()) {
        start_over();
      }
    }
    if (taken_ >= records_for(asked_)) records_taken_.wake_one();
    if (finished()) start_over();
  }

  /// Files that hold fewer records than was judged are read again, as the reference repeats its own.
  void start_over() {
    for (Stream& stream : streams_) {
      stream.ended = false;
      stream.drained.wake_one();
    }
  }

  Task<void> work(uint64_t index) {
    Stream& stream = streams_[index];
    while (!finished()) {
      for (uint64_t nth = index; nth < files_ && !finished(); nth += streams_.size())
        co_await read_file(stream, reader_.file_at(nth));
      last_arrival_ = reader_.loop().now();
      stream.ended = true;
      interleave();
      while (stream.ended && !finished()) co_await stream.drained.wait();
    }
  }

  Task<void> read_file(Stream& stream, uint64_t file) {
    RecordStream records(reader_, file);
    co_await records.open();
    while (!records.at_end() && !finished()) {
      const uint64_t count = co_await records.read(spec_.transfer_bytes);
      last_arrival_ = reader_.loop().now();
      stream.waiting += count;
      interleave();
      while (!records.at_end() && stream.waiting >= kRecordsAhead && !finished())
        co_await stream.drained.wait();
    }
    co_await records.close();
    while (stream.waiting >= kRecordsAhead && !finished()) co_await stream.drained.wait();
  }

  const LoaderSpec& spec_;
  SampleReader reader_;
  uint64_t files_;
  uint64_t needed_;
  std::deque<Stream> streams_;
  size_t turn_ = 0;
  uint64_t asked_ = 0;        ///< batches
  uint64_t taken_ = 0;        ///< records
  TimePoint last_arrival_{};  ///< of records, or of a stream's end
  WaitList records_taken_;
};

}  // namespace

std::unique_ptr<Loader> make_stream_loader(const LoaderSpec& spec, const SampleReader& reader) {
  return std::make_unique<StreamLoader>(spec, reader);
}

}  // namespace stoker::training
