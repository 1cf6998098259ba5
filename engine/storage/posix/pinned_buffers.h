#pragma once

#include <map>
#include <memory>

#include "engine/storage/posix/driver.h"

struct io_uring;
struct io_uring_sqe;

namespace stoker {

/// The buffers that are registered with one ring. A read elsewhere, or into one that was declined, pins
/// its pages by itself.
class PinnedBuffers {
 public:
  PinnedBuffers() = default;
  PinnedBuffers(const PinnedBuffers&) = delete;
  ~PinnedBuffers();

  void add(io_uring& ring, std::shared_ptr<const Buffer> buffer);
  /// Points the call's prepared entry at its registered buffer, if it has one.
  void apply(io_uring_sqe* entry, const Call& call) const;

 private:
  struct Pinned {
    std::shared_ptr<const Buffer> buffer;
    uint16_t slot = 0;
  };
  std::map<uintptr_t, Pinned> pinned_;  ///< by the address of their end
  uint64_t bytes_ = 0;
  bool has_slots_ = false;
};

}  // namespace stoker
