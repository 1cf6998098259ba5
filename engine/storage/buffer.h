#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace stoker {

/// Page-aligned memory, fit for direct I/O. Pages are taken from the system as they are first touched.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t size);
  Buffer(Buffer&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Buffer();

  std::span<std::byte> bytes() const { return bytes_; }
  size_t size() const { return bytes_.size(); }
  /// Keeps the pages that it already has.
  void resize(size_t size);

 private:
  std::span<std::byte> bytes_;
};

/// Reuses the buffers of one loop, the latest first, because that one is still in the processor's cache.
class BufferPool {
 public:
  class Lease {
   public:
    Lease(BufferPool& pool, size_t size) : pool_(pool), buffer_(pool.take(size)) {}
    Lease(const Lease&) = delete;
    ~Lease() { pool_.idle_.push_back(std::move(buffer_)); }
    std::span<std::byte> first(size_t size) const { return buffer_.bytes().first(size); }

   private:
    BufferPool& pool_;
    Buffer buffer_;
  };

  /// Past the budget, buffers are cut to the size asked for instead of keeping their largest size.
  explicit BufferPool(uint64_t budget_bytes) : budget_bytes_(budget_bytes) {}

 private:
  Buffer take(size_t size);

  std::vector<Buffer> idle_;
  uint64_t budget_bytes_;
  uint64_t held_bytes_ = 0;
};

}  // namespace stoker
