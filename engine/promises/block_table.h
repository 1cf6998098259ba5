#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "engine/promises/record.h"

namespace stoker {

/// The bytes of a file that is written in place, as of one version of them.
void fill_block(uint64_t seed, uint64_t version, uint64_t file_bytes, uint64_t offset,
                std::span<std::byte> out);

/// The promises for blocks that one rank writes in place: the last for each block, in a mapped file, so that
/// one costs no system call. Safe from any thread.
class BlockTable {
 public:
  /// With more blocks than this, several share a slot, and it holds the promise for the last to be written.
  static constexpr uint64_t kMostSlots = 1 << 19;

  /// `blocks` is how many there are to write, which the caller numbers as it likes.
  BlockTable(PromiseRecord& record, uint64_t first_version, uint64_t block_bytes, uint64_t blocks);
  BlockTable(const BlockTable&) = delete;
  ~BlockTable();

  /// The promise that a write of this block would replace, if it may have lived through an event. Each is
  /// handed out once.
  std::optional<Promise> take_at_risk(uint64_t block, EventEdges now);
  /// Returns the version to write. One that is never acknowledged may land at any later time, or not at all.
  uint64_t begin(uint64_t block);
  /// `file` is from PromiseRecord::add_file_of_blocks().
  void acknowledge(uint64_t block, uint64_t file, uint64_t block_in_file, EventEdges now);

  uint64_t slot_count() const { return states_.size(); }
  /// How many promises were pushed out of their slots since the last call.
  uint64_t take_forgotten() { return forgotten_.exchange(0); }

 private:
  struct SlotState {
    /// Writes that overlap in time may land in any order, so a promise reaches back to the first of them.
    uint64_t oldest_under_way = 0;
    uint32_t under_way = 0;
    EventEdges edges;
    bool was_taken = false;
  };
  struct alignas(64) Stripe {
    std::mutex mutex;
  };
  std::mutex& mutex_of(uint64_t slot) { return stripes_[slot % stripes_.size()].mutex; }

  PromiseRecord& record_;
  std::vector<SlotState> states_;
  std::span<std::byte> mapped_;
  record_format::Slot* slots_ = nullptr;
  std::array<Stripe, 64> stripes_;
  std::atomic<uint64_t> next_version_;
  std::atomic<uint64_t> forgotten_ = 0;
};

}  // namespace stoker
