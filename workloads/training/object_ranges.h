#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "engine/async/loop.h"
#include "engine/base/units.h"
#include "engine/storage/storage.h"

namespace stoker::training {

/// Fetches a large object as s3dlio does: a HEAD for its size, and then ranges side by side. One serves all
/// the lanes of a rank.
class ObjectRanges {
 public:
  /// With shorter records the reference asks for no sizes, and each object is one GET.
  static constexpr uint64_t kLeastRecordBytes = 16 * kMiB;

  /// The most ranges of an object of this size that are in flight.
  static uint64_t at_once(uint64_t object_bytes, uint64_t cores);

  explicit ObjectRanges(uint64_t cores) : cores_(cores) {}

  /// `length` is kToEnd if it is not known. Returns the object's size. A `checker` sees only the two ends.
  Task<uint64_t> fetch(Loop& loop, Storage& storage, const std::string& path, uint64_t file, uint64_t length,
                       Sink* verifier, Sink* checker);

 private:
  struct Known {
    uint64_t size;
    TimePoint until;
  };
  Task<uint64_t> size_of(File& object, uint64_t file, TimePoint now);

  uint64_t cores_;
  std::mutex mutex_;
  std::unordered_map<uint64_t, Known> sizes_;  ///< by file; few, since each is large
};

}  // namespace stoker::training
