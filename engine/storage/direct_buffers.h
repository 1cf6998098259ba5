#pragma once

#include <memory>
#include <span>

#include "engine/storage/buffer.h"
#include "engine/storage/storage.h"

namespace stoker {

/// What a store with direct I/O offers to make its memory cheap. Neither call changes what storage sees.
class DirectBuffers {
 public:
  /// Null for a store without direct I/O.
  static DirectBuffers* of(Storage& storage) { return dynamic_cast<DirectBuffers*>(&storage); }

  /// Takes the memory for transfers of these sizes at once, so that its page faults are not timed.
  /// No transfer may be under way.
  virtual void stock(std::span<const uint64_t> sizes) = 0;
  /// Pins the caller's buffer once rather than for each read, where the kernel allows. That keeps it alive
  /// for as long as the loop.
  virtual void pin(std::shared_ptr<const Buffer> buffer) = 0;

 protected:
  ~DirectBuffers() = default;
};

}  // namespace stoker
