#include "engine/storage/null/null_backend.h"

#include <algorithm>

#include "engine/record/store_kind.h"
#include "engine/storage/buffer.h"
#include "engine/storage/forgetful_storage.h"

namespace stoker {
namespace {

class NullStorage final : public ForgetfulStorage {
 public:
  NullStorage(Loop& loop, Meter& meter) : loop_(loop), meter_(meter) {}

  Task<std::unique_ptr<File>> open(std::string_view, const OpenSpec&) override {
    meter_.add_instant_open();
    co_return std::make_unique<NullFile>(*this);
  }

  Task<uint64_t> read(std::string_view, const OpenSpec&, const ReadSpec& spec) override {
    meter_.add_instant_open();
    meter_.add_instant_transfer(bytes_of(spec), 0);
    if (has_had_its_turn()) co_await loop_.yield();
    co_return bytes_of(spec);
  }

  Task<WriteOutcome> write(std::string_view, Content& content, const WriteSpec& spec) override {
    const TimePoint started = loop_.now();
    WriteOutcome outcome;
    do {
      const auto piece =
          scratch_.bytes().first(std::min<uint64_t>(scratch_.size(), content.size() - outcome.bytes));
      content.fill(outcome.bytes, piece);
      meter_.add_instant_transfer(0, piece.size());
      outcome.bytes += piece.size();
      co_await loop_.yield();
    } while (outcome.bytes < content.size() && loop_.now() < spec.give_up_at);
    outcome.finished = outcome.bytes == content.size();
    outcome.writing = loop_.now() - started;
    co_return outcome;
  }

  Task<bool> remove(std::string_view) override { co_return true; }

 private:
  class NullFile final : public File {
   public:
    explicit NullFile(NullStorage& storage) : storage_(storage) {}
    Task<uint64_t> size() override { co_return 0; }
    Task<void> close() override { co_return; }

    Task<uint64_t> read(const ReadSpec& spec) override {
      storage_.meter_.add_instant_transfer(bytes_of(spec), 0);
      if (storage_.has_had_its_turn()) co_await storage_.loop_.yield();
      co_return bytes_of(spec);
    }

    Task<void> read_at(const Extent& extent) override {
      storage_.meter_.add_instant_transfer(extent.into.size(), 0);
      if (storage_.has_had_its_turn()) co_await storage_.loop_.yield();
    }

    Task<void> overwrite(const Extent& extent) override {
      storage_.meter_.add_instant_transfer(0, extent.into.size());
      if (storage_.has_had_its_turn()) co_await storage_.loop_.yield();
    }

    Task<void> flush() override {
      const Meter::Operation operation(storage_.meter_, Meter::Kind::sync, {});
      co_return;
    }

    Task<void> read_batch(std::span<const Extent> extents) override {
      for (const Extent& extent : extents) {
        storage_.meter_.add_instant_transfer(extent.into.size(), 0);
      }
      co_await storage_.loop_.yield();
    }

   private:
    NullStorage& storage_;
  };

  static uint64_t bytes_of(const ReadSpec& spec) { return spec.length == kToEnd ? 0 : spec.length; }

  /// Requests that never wait would starve the timers; yielding on each would double their cost.
  bool has_had_its_turn() {
    constexpr uint64_t kRequestsInATurn = 32;
    return ++requests_ % kRequestsInATurn == 0;
  }

  Loop& loop_;
  Meter& meter_;
  Buffer scratch_{kPieceBytes};
  uint64_t requests_ = 0;
};

class NullBackend final : public Backend {
 public:
  std::string driver() const override { return "null"; }
  std::unique_ptr<Storage> make_storage(Loop& loop, Meter& meter) override {
    return std::make_unique<NullStorage>(loop, meter);
  }
};

}  // namespace

std::unique_ptr<Backend> make_null_backend() { return std::make_unique<NullBackend>(); }

StoreKind null_store() {
  return {.word = "null",
          .why_not_real = "The null store answers at once: this shows what the client can drive.",
          .make = [](const BackendConfig&) { return make_null_backend(); }};
}

}  // namespace stoker
