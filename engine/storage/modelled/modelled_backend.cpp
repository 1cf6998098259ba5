#include "engine/storage/modelled/modelled_backend.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/record/store_kind.h"
#include "engine/storage/forgetful_storage.h"
#include "engine/storage/io_error.h"

namespace stoker {
namespace {

using OperationKind = ModelledOperation::Kind;

/// What all lanes of a rank share. They run on one virtual loop, so it needs no lock.
struct ModelState {
  StoreModel model;
  uint64_t operations = 0;
  TimePoint link_free_at{};
};

class ModelledStorage final : public ForgetfulStorage {
 public:
  ModelledStorage(ModelState& state, Loop& loop, Meter& meter) : state_(state), loop_(loop), meter_(meter) {}

  Task<std::unique_ptr<File>> open(std::string_view path, const OpenSpec&) override {
    co_await step(OperationKind::open, Meter::Kind::open, path, state_.model.open_time);
    co_return std::make_unique<ModelledFile>(*this, path);
  }

  Task<WriteOutcome> write(std::string_view path, Content& content, const WriteSpec& spec) override {
    const TimePoint started = loop_.now();
    const Duration instant{};
    WriteOutcome outcome;
    co_await step(OperationKind::create, Meter::Kind::open, path, instant);
    const ReadSpec range{
        .length = content.size(), .request_bytes = spec.request_bytes, .give_up_at = spec.give_up_at};
    outcome.bytes = co_await transfer(OperationKind::write, path, range);
    outcome.finished = outcome.bytes == content.size();
    outcome.writing = loop_.now() - started;
    try {
      if (outcome.finished && spec.sync)
        co_await step(OperationKind::sync, Meter::Kind::sync, path, state_.model.sync_time);
      co_await step(OperationKind::close, Meter::Kind::close, path, instant);
    } catch (IoError& error) {
      error.moved_bytes = outcome.bytes;
      throw;
    }
    outcome.syncing = loop_.now() - started - outcome.writing;
    co_return outcome;
  }

  Task<bool> remove(std::string_view path) override {
    const Duration instant{};
    co_await step(OperationKind::remove, Meter::Kind::other, path, instant);
    co_return true;
  }

 private:
  class ModelledFile final : public File {
   public:
    ModelledFile(ModelledStorage& storage, std::string_view path) : storage_(storage), path_(path) {}
    Task<uint64_t> size() override { co_return 0; }
    Task<uint64_t> read(const ReadSpec& spec) override {
      return storage_.transfer(OperationKind::read, path_, spec);
    }
    Task<void> read_batch(std::span<const Extent> extents) override {
      return storage_.read_together(path_, extents);
    }
    Task<void> overwrite(const Extent& extent) override {
      const ReadSpec range{.offset = extent.offset, .length = extent.into.size()};
      co_await storage_.transfer(OperationKind::write, path_, range);
    }
    Task<void> flush() override {
      return storage_.step(OperationKind::sync, Meter::Kind::sync, path_, storage_.state_.model.sync_time);
    }
    Task<void> close() override { return storage_.step(OperationKind::close, Meter::Kind::close, path_, {}); }

   private:
    ModelledStorage& storage_;
    std::string path_;
  };

  /// Records the operation, throws if the model says that this one fails, and returns any extra delay.
  Duration begin(OperationKind kind, std::string_view path, uint64_t offset = 0, uint64_t bytes = 0) {
    loop_.throw_if_cancelled();
    const Duration delay =
        state_.model.observer ? state_.model.observer({kind, path, offset, bytes, loop_.now()}) : Duration{};
    if (++state_.operations == state_.model.fail_at) {
      throw Failure(fmt::format("operation {} failed on {}, as modelled.", state_.operations, path));
    }
    return delay;
  }

  /// When bytes that are ready at a moment have crossed the link.
  TimePoint across_link(TimePoint ready, uint64_t bytes) {
    if (state_.model.bytes_per_s <= 0) return ready;
    state_.link_free_at = std::max(state_.link_free_at, loop_.now()) +
                          from_seconds(static_cast<double>(bytes) / state_.model.bytes_per_s);
    return state_.link_free_at + (ready - loop_.now());
  }

  Task<void> step(OperationKind kind, Meter::Kind metered, std::string_view path, Duration time) {
    const Meter::Operation operation(meter_, metered, path);
    const Duration delay = time + begin(kind, path);
    if (delay > Duration::zero()) co_await loop_.sleep_for(delay);
  }

  Task<uint64_t> transfer(OperationKind kind, std::string_view path, const ReadSpec& spec) {
    Meter::Operation operation(meter_, Meter::Kind::transfer, path);
    const bool reads = kind == OperationKind::read;
    const uint64_t length = spec.length == kToEnd ? 0 : spec.length;
    uint64_t done = 0;
    uint64_t request_end = 0;
    while (done < length && loop_.now() < spec.give_up_at) {
      TimePoint ready = loop_.now();
      if (done == request_end) {
        request_end = spec.request_bytes == 0 ? length : std::min(length, done + spec.request_bytes);
        try {
          ready += (reads ? state_.model.read_time : state_.model.write_time) +
                   begin(kind, path, spec.offset + done, request_end - done);
        } catch (IoError& error) {
          error.moved_bytes = done;
          throw;
        }
      }
      const uint64_t part = std::min(request_end - done, state_.model.largest_transfer);
      const TimePoint arrives = across_link(ready, part);
      if (arrives > loop_.now()) co_await loop_.sleep_until(arrives);
      reads ? operation.read(part) : operation.wrote(part);
      done += part;
    }
    co_return done;
  }

  Task<void> read_together(std::string_view path, std::span<const Extent> extents) {
    Meter::Operation operation(meter_, Meter::Kind::transfer, path);
    TimePoint last = loop_.now();
    uint64_t bytes = 0;
    for (const Extent& extent : extents) {
      const Duration delay =
          state_.model.read_time + begin(OperationKind::read, path, extent.offset, extent.into.size());
      last = std::max(last, across_link(loop_.now() + delay, extent.into.size()));
      bytes += extent.into.size();
    }
    co_await loop_.sleep_until(last);
    operation.read(bytes, extents.size());
  }

  ModelState& state_;
  Loop& loop_;
  Meter& meter_;
};

class ModelledBackend final : public Backend {
 public:
  explicit ModelledBackend(StoreModel model) : state_{std::move(model)} {}
  std::string driver() const override { return "modelled"; }
  std::unique_ptr<Poller> make_poller() override { return make_virtual_poller(); }
  std::unique_ptr<Storage> make_storage(Loop& loop, Meter& meter) override {
    return std::make_unique<ModelledStorage>(state_, loop, meter);
  }

 private:
  ModelState state_;
};

}  // namespace

std::unique_ptr<Backend> make_modelled_backend(StoreModel model) {
  return std::make_unique<ModelledBackend>(std::move(model));
}

StoreKind modelled_store() {
  return {.word = "modelled",
          .is_simulated = true,
          .why_not_real = "This ran on a virtual clock against a modelled store."};
}

}  // namespace stoker
