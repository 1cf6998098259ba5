#include "engine/storage/retrying_storage.h"

#include <algorithm>
#include <utility>

#include "engine/async/sync.h"
#include "engine/storage/direct_buffers.h"
#include "engine/storage/error_log.h"

namespace stoker {
namespace {

constexpr Duration kFirstRetryPause = std::chrono::milliseconds(10);
/// The end of an outage is known to within this.
constexpr Duration kLongestRetryPause = std::chrono::milliseconds(100);

struct RetryContext {
  Storage& inner;
  Loop& loop;
  Meter& meter;
  ErrorLog& log;
};

/// The tries of one request.
class Tries {
 public:
  Tries(RetryContext& context, std::string_view path, Duration first_pause = kFirstRetryPause)
      : context_(context), path_(path), pause_(first_pause) {}
  Tries(const Tries&) = delete;
  ~Tries() {
    if (waiting_) context_.log.release(*waiting_);
  }

  /// Call it while handling the error, which it throws on if there is to be no further try.
  void count(const IoError& error) {
    const TimePoint now = context_.loop.now();
    if (!waiting_) since_ = now;
    if (!context_.log.tolerates(error, since_, now, pause_)) throw;
    if (!waiting_) context_.log.hold(waiting_.emplace(context_.meter, Meter::Kind::transfer, path_));
  }

  Wait pause() {
    return context_.loop.sleep_for(std::exchange(pause_, std::min(2 * pause_, kLongestRetryPause)));
  }

 private:
  RetryContext& context_;
  std::string_view path_;
  Duration pause_;
  TimePoint since_;
  std::optional<Meter::Operation> waiting_;
};

/// `attempt` is a plain function that returns a task.
template <typename T, typename Attempt>
Task<T> until_done(RetryContext& context, std::string_view path, Attempt attempt) {
  Tries tries(context, path);
  for (;;) {
    try {
      Task<T> task = attempt();
      co_return co_await task;
    } catch (const IoError& error) {
      tries.count(error);
    }
    co_await tries.pause();
  }
}

class RetryingFile final : public File {
 public:
  RetryingFile(RetryContext& context, std::string_view path, const OpenSpec& spec)
      : context_(context), path_(path), spec_(spec), opened_(context.loop) {}

  Task<void> open() {
    return on_file<void>([](File&) { return nothing(); });
  }
  Task<uint64_t> size() override {
    return on_file<uint64_t>([](File& file) { return file.size(); });
  }
  Task<uint64_t> read(const ReadSpec& spec) override {
    return on_file<uint64_t>(
        [&spec, done = uint64_t{0}](File& file) mutable { return read_rest(file, spec, done); });
  }
  Task<void> read_batch(std::span<const Extent> extents) override {
    return on_file<void>([extents](File& file) { return file.read_batch(extents); });
  }
  Task<void> read_at(const Extent& extent) override {
    return on_file<void>([&extent](File& file) { return file.read_at(extent); });
  }
  Task<std::vector<Hole>> holes(size_t most) override {
    return on_file<std::vector<Hole>>([most](File& file) { return file.holes(most); });
  }

  /// The kernel reports a lost write once, to any call on the file, so one that an error overlaps is in
  /// doubt.
  Task<void> overwrite(const Extent& extent) override {
    for (;;) {
      const uint64_t errors_before = errors_;
      Task<void> write = overwrite_once(extent);
      co_await write;
      if (errors_ == errors_before) break;
      context_.log.note_wasted(extent.into.size(), context_.loop.now());
    }
    if (unflushed_bytes_ == 0) errors_at_oldest_write_ = errors_;
    unflushed_bytes_ += extent.into.size();
  }

  Task<void> flush() override {
    const uint64_t bytes = std::exchange(unflushed_bytes_, 0);
    const uint64_t errors_before = bytes > 0 ? errors_at_oldest_write_ : errors_;
    Tries tries(context_, path_, kLongestRetryPause);
    std::shared_ptr<File> file;
    try {
      while (!file_) co_await open_again();
      file = file_;
      co_await file->flush();
      if (errors_ == errors_before) co_return;
    } catch (const IoError& error) {
      tries.count(error);
      ++errors_;
      retire(file);
    }
    file.reset();
    context_.log.note_wasted(bytes, context_.loop.now());
    co_await tries.pause();
    throw FlushFailed("a flush of " + path_ + " failed, so writes before it may be lost.",
                      "Check the storage and the kernel's log (dmesg).");
  }

  Task<void> close() override {
    co_await close_retired();
    const std::shared_ptr<File> file = std::exchange(file_, nullptr);
    try {
      if (file) co_await file->close();
    } catch (const IoError& error) {
      Tries(context_, path_).count(error);  // A close is never repeated.
    }
  }

 private:
  static Task<void> nothing() { co_return; }

  Task<void> overwrite_once(const Extent& extent) {
    return on_file<void>([&extent](File& file) { return file.overwrite(extent); }, true);
  }

  static Task<uint64_t> read_rest(File& file, const ReadSpec& spec, uint64_t& done) {
    ReadSpec rest = spec;
    rest.offset += done;
    if (rest.length != kToEnd) rest.length -= done;
    try {
      const uint64_t bytes = co_await file.read(rest);
      co_return done + bytes;
    } catch (const IoError& error) {
      done += error.moved_bytes;
      throw;
    }
  }

  template <typename T, typename Request>
  Task<T> on_file(Request request, bool writes = false) {
    Tries tries(context_, path_);
    for (;;) {
      std::shared_ptr<File> file;
      try {
        while (!file_) co_await open_again();
        file = file_;
        Task<T> task = request(*file);
        co_return co_await task;
      } catch (const IoError& error) {
        tries.count(error);
        if (writes) ++errors_;
        retire(file);
      }
      file.reset();
      co_await tries.pause();
    }
  }

  /// One request opens it, and the others wait for that.
  Task<void> open_again() {
    if (opening_) {
      co_await opened_.wait();
      co_return;
    }
    opening_ = true;
    std::exception_ptr error;
    try {
      co_await close_retired();
      std::unique_ptr<File> file = co_await context_.inner.open(path_, spec_);
      file_ = std::move(file);
    } catch (...) {
      error = std::current_exception();
    }
    opening_ = false;
    opened_.wake_all();
    if (error) std::rethrow_exception(error);
  }

  /// Other requests may still be in flight on it.
  void retire(const std::shared_ptr<File>& file) {
    if (file && file == file_) retired_.push_back(std::exchange(file_, nullptr));
  }

  Task<void> close_retired() {
    for (size_t i = retired_.size(); i-- > 0;) {
      if (retired_[i].use_count() > 1) continue;
      const std::shared_ptr<File> file = retired_[i];
      retired_.erase(retired_.begin() + static_cast<std::ptrdiff_t>(i));
      try {
        co_await file->close();
      } catch (const IoError&) {
        ++errors_;  // It repeats the error that was counted.
      }
    }
  }

  RetryContext& context_;
  std::string path_;
  OpenSpec spec_;
  std::shared_ptr<File> file_;  ///< null after an error
  std::vector<std::shared_ptr<File>> retired_;
  bool opening_ = false;
  WaitList opened_;
  uint64_t errors_ = 0;  ///< of writes and flushes
  uint64_t unflushed_bytes_ = 0;
  uint64_t errors_at_oldest_write_ = 0;
};

class RetryingStorage final : public Storage, public DirectBuffers {
 public:
  RetryingStorage(std::unique_ptr<Storage> inner, Loop& loop, Meter& meter, ErrorLog& log)
      : inner_(std::move(inner)), context_{*inner_, loop, meter, log} {}

  bool keeps_data() const override { return inner_->keeps_data(); }
  void stock(std::span<const uint64_t> sizes) override {
    if (DirectBuffers* buffers = DirectBuffers::of(*inner_)) buffers->stock(sizes);
  }
  void pin(std::shared_ptr<const Buffer> buffer) override {
    if (DirectBuffers* buffers = DirectBuffers::of(*inner_)) buffers->pin(std::move(buffer));
  }

  Task<std::unique_ptr<File>> open(std::string_view path, const OpenSpec& spec) override {
    auto file = std::make_unique<RetryingFile>(context_, path, spec);
    co_await file->open();
    co_return std::move(file);
  }

  Task<WriteOutcome> write(std::string_view path, Content& content, const WriteSpec& spec) override {
    const TimePoint started = context_.loop.now();
    WriteSpec again = spec;
    Tries tries(context_, path);
    for (bool is_retry = false;; is_retry = true) {
      try {
        // A create that failed may have left an empty file all the same.
        if (is_retry && !again.replace) {
          const std::optional<Entry> left = co_await inner_->stat(path);
          again.replace = left && left->kind == Entry::Kind::file && left->size == 0;
        }
        const Duration lost = is_retry ? context_.loop.now() - started : Duration();
        WriteOutcome outcome = co_await inner_->write(path, content, again);
        outcome.writing += lost;
        co_return outcome;
      } catch (const IoError& error) {
        context_.log.note_wasted(error.moved_bytes, context_.loop.now());
        tries.count(error);
        again.replace = again.replace || error.may_replace;
      }
      co_await tries.pause();
    }
  }

  Task<void> publish(std::string_view path, std::string_view text) override {
    return until_done<void>(context_, path, [=, this] { return inner_->publish(path, text); });
  }
  Task<std::optional<Entry>> stat(std::string_view path) override {
    return until_done<std::optional<Entry>>(context_, path, [=, this] { return inner_->stat(path); });
  }
  Task<bool> remove(std::string_view path) override {
    return until_done<bool>(context_, path, [=, this] { return inner_->remove(path); });
  }
  Task<void> make_folder(std::string_view path) override {
    return until_done<void>(context_, path, [=, this] { return inner_->make_folder(path); });
  }
  Task<void> remake_folder(std::string_view path) override {
    return until_done<void>(context_, path, [=, this] { return inner_->remake_folder(path); });
  }
  Task<void> remove_folder(std::string_view path) override {
    return until_done<void>(context_, path, [=, this] { return inner_->remove_folder(path); });
  }

  // A second listing would visit entries twice, and a second sync would succeed with the data lost.
  Task<void> list(std::string_view folder, const std::function<bool(const Entry&)>& visit) override {
    return inner_->list(folder, visit);
  }
  Task<void> sync_folder(std::string_view path) override { return inner_->sync_folder(path); }

 private:
  std::unique_ptr<Storage> inner_;
  RetryContext context_;
};

}  // namespace

std::unique_ptr<Storage> make_retrying_storage(std::unique_ptr<Storage> inner, Loop& loop, Meter& meter,
                                               ErrorLog& log) {
  return std::make_unique<RetryingStorage>(std::move(inner), loop, meter, log);
}

}  // namespace stoker
