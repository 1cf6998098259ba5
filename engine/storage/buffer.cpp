#include "engine/storage/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "engine/base/units.h"

namespace stoker {
namespace {

constexpr size_t kHugePage = 2 * kMiB;

size_t whole_pages(size_t size) { return round_up(std::max<size_t>(size, 1), 4 * kKiB); }

}  // namespace

Buffer::Buffer(size_t size) { resize(size); }

Buffer::~Buffer() {
  if (bytes_.data() != nullptr) munmap(bytes_.data(), whole_pages(bytes_.size()));
}

void Buffer::resize(size_t size) {
  void* memory =
      bytes_.data() == nullptr
          ? mmap(nullptr, whole_pages(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
          : mremap(bytes_.data(), whole_pages(bytes_.size()), whole_pages(size), MREMAP_MAYMOVE);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  // Direct I/O pins and maps each page, so fewer and larger ones cost less.
  if (size >= kHugePage) madvise(memory, whole_pages(size), MADV_HUGEPAGE);
  bytes_ = {static_cast<std::byte*>(memory), size};
}

Buffer BufferPool::take(size_t size) {
  Buffer buffer;
  if (!idle_.empty()) {
    buffer = std::move(idle_.back());
    idle_.pop_back();
  }
  if (buffer.size() < size || (buffer.size() > size && held_bytes_ > budget_bytes_)) {
    const size_t before = buffer.size();
    buffer.resize(size);
    held_bytes_ += size - before;
  }
  while (held_bytes_ > budget_bytes_ && !idle_.empty()) {
    held_bytes_ -= idle_.back().size();
    idle_.pop_back();
  }
  return buffer;
}

}  // namespace stoker
