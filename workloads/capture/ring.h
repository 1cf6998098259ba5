// The shared memory through which a job's processes hand their calls to `stoker capture`. Nothing in it is
// lost when one of them is killed.
#pragma once

#include <atomic>
#include <climits>
#include <cstring>

#include "workloads/capture/call.h"

namespace stoker::capture {

inline constexpr const char* kRingVariable = "STOKER_CAPTURE_RING";

/// An entry is a Call, whose `file` and `target` are the lengths of the paths that follow it.
struct Ring {
  static constexpr uint64_t kSlotBytes = 64;
  static constexpr uint64_t kSlots = 1 << 18;

  std::atomic<uint64_t> reserved;  ///< slots, ever
  std::atomic<uint64_t> consumed;
  std::atomic<uint64_t> handles;
  std::atomic<uint64_t> processes;  ///< that loaded the shim
  std::atomic<uint64_t> other_opens;
  std::atomic<uint64_t> lost;
  std::atomic<bool> closed;
  char roots[2][PATH_MAX];  ///< the folder as it was named, and with its links resolved; each ends in '/'
  std::atomic<uint64_t> committed[kSlots];  ///< for an entry's first slot, its number + 1
  char slots[kSlots * kSlotBytes];

  static uint64_t slots_of(const Call& call) {
    return (sizeof(Call) + call.file + call.target + kSlotBytes - 1) / kSlotBytes;
  }

  /// Calls `copy` for the one or two parts of a range that may wrap around.
  template <typename Copy>
  void each_part(uint64_t slot, uint64_t skip, uint64_t size, Copy copy) {
    const uint64_t at = (slot * kSlotBytes + skip) % sizeof slots;
    const uint64_t first = size < sizeof slots - at ? size : sizeof slots - at;
    copy(slots + at, 0, first);
    copy(slots, first, size - first);
  }
  void put(uint64_t slot, uint64_t skip, const void* from, uint64_t size) {
    each_part(slot, skip, size, [&](char* part, uint64_t at, uint64_t count) {
      std::memcpy(part, static_cast<const char*>(from) + at, count);
    });
  }
  void get(uint64_t slot, uint64_t skip, void* into, uint64_t size) {
    each_part(slot, skip, size, [&](const char* part, uint64_t at, uint64_t count) {
      std::memcpy(static_cast<char*>(into) + at, part, count);
    });
  }
};

}  // namespace stoker::capture
