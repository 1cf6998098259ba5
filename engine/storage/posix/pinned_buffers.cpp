#include "engine/storage/posix/pinned_buffers.h"

#include <liburing.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <vector>

namespace stoker {
namespace {

constexpr unsigned kBufferSlots = 1024;

std::atomic<uint64_t> bytes_pinned_by_process = 0;

/// Rings and RDMA draw on the same allowance, so most of it is left to them.
bool may_lock(uint64_t bytes) {
  rlimit limit{};
  return geteuid() == 0 ||
         (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && bytes_pinned_by_process + bytes <= limit.rlim_cur / 4);
}

}  // namespace

PinnedBuffers::~PinnedBuffers() { bytes_pinned_by_process -= bytes_; }

void PinnedBuffers::add(io_uring& ring, std::shared_ptr<const Buffer> buffer) {
  if (pinned_.size() == kBufferSlots || !may_lock(buffer->size())) return;
  if (!has_slots_) {
    const std::vector<iovec> empty(kBufferSlots);
    has_slots_ = io_uring_register_buffers(&ring, empty.data(), kBufferSlots) == 0;
  }
  const iovec range{buffer->bytes().data(), buffer->size()};
  const auto slot = static_cast<uint16_t>(pinned_.size());
  if (!has_slots_ || io_uring_register_buffers_update_tag(&ring, slot, &range, nullptr, 1) != 1) return;
  bytes_ += range.iov_len;
  bytes_pinned_by_process += range.iov_len;
  const auto end = reinterpret_cast<uintptr_t>(range.iov_base) + range.iov_len;
  pinned_[end] = {std::move(buffer), slot};
}

void PinnedBuffers::apply(io_uring_sqe* entry, const Call& call) const {
  if (call.code != Call::Code::read && call.code != Call::Code::write) return;
  const auto start = reinterpret_cast<uintptr_t>(call.data);
  const auto found = pinned_.lower_bound(start + call.length);
  if (found == pinned_.end() || start < found->first - found->second.buffer->size()) return;
  entry->opcode = call.code == Call::Code::read ? IORING_OP_READ_FIXED : IORING_OP_WRITE_FIXED;
  entry->buf_index = found->second.slot;
}

}  // namespace stoker
