#include "workloads/training/object_ranges.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "engine/async/group.h"

namespace stoker::training {
namespace {

// s3dlio's defaults.
constexpr uint64_t kLeastSplitObject = 32 * kMiB;
constexpr Duration kSizeLasts = std::chrono::hours(1);

uint64_t range_bytes_of(uint64_t object_bytes) { return object_bytes < 256 * kMiB ? 4 * kMiB : 8 * kMiB; }

/// Ranges arrive in any order, so this keeps the two ends of an object for a sink that needs them in order.
class ObjectEnds final : public Sink {
 public:
  explicit ObjectEnds(uint64_t size) : tail_at_(size - kKept) {}

  void take(uint64_t offset, std::span<const std::byte> bytes) override {
    keep(head_, 0, offset, bytes);
    keep(tail_, tail_at_, offset, bytes);
  }
  void pass_to(Sink& sink) const {
    sink.take(0, head_);
    sink.take(tail_at_, tail_);
  }

 private:
  static constexpr uint64_t kKept = 4096;

  static void keep(std::vector<std::byte>& end, uint64_t at, uint64_t offset,
                   std::span<const std::byte> bytes) {
    const uint64_t from = std::max(at, offset);
    const uint64_t to = std::min(at + kKept, offset + bytes.size());
    if (from < to) std::memcpy(&end[from - at], &bytes[from - offset], to - from);
  }

  uint64_t tail_at_;
  std::vector<std::byte> head_{kKept};
  std::vector<std::byte> tail_{kKept};
};

Task<void> fetch_next_ranges(File& object, uint64_t size, Sink* sink, uint64_t& next) {
  while (next < size) {
    const ReadSpec range{.offset = next, .length = std::min(range_bytes_of(size), size - next), .sink = sink};
    next += range.length;
    co_await object.read(range);
  }
}

}  // namespace

uint64_t ObjectRanges::at_once(uint64_t object_bytes, uint64_t cores) {
  if (object_bytes < kLeastSplitObject) return 1;
  return std::min((object_bytes < 512 * kMiB ? 1 : 2) * std::max<uint64_t>(cores, 4),
                  divide_up(object_bytes, range_bytes_of(object_bytes)));
}

Task<uint64_t> ObjectRanges::size_of(File& object, uint64_t file, TimePoint now) {
  {
    const std::lock_guard lock(mutex_);
    const auto known = sizes_.find(file);
    if (known != sizes_.end() && now < known->second.until) co_return known->second.size;
  }
  const uint64_t size = co_await object.size();
  const std::lock_guard lock(mutex_);
  sizes_[file] = {size, now + kSizeLasts};
  co_return size;
}

Task<uint64_t> ObjectRanges::fetch(Loop& loop, Storage& storage, const std::string& path, uint64_t file,
                                   uint64_t length, Sink* verifier, Sink* checker) {
  const OpenSpec how;
  const std::unique_ptr<File> object = co_await storage.open(path, how);
  uint64_t size = length == kToEnd ? 0 : length;
  if (storage.keeps_data()) size = co_await size_of(*object, file, loop.now());
  if (length != kToEnd && size != length) co_return size;
  if (size < kLeastSplitObject) {
    const ReadSpec whole{.length = storage.keeps_data() ? kToEnd : size,
                         .sink = checker != nullptr ? checker : verifier};
    size = co_await object->read(whole);
  } else {
    std::optional<ObjectEnds> ends;
    Sink* const sink = checker != nullptr ? &ends.emplace(size) : verifier;
    uint64_t next = 0;
    TaskGroup ranges(loop);
    for (uint64_t left = at_once(size, cores_); left > 0; --left)
      ranges.spawn(fetch_next_ranges(*object, size, sink, next));
    co_await ranges.join();
    if (ends) ends->pass_to(*checker);
  }
  co_await object->close();
  co_return size;
}

}  // namespace stoker::training
