#include "engine/promises/block_table.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/base/data_generator.h"
#include "engine/base/error.h"
#include "engine/base/time.h"
#include "engine/record/promise_check.h"

namespace stoker {

void fill_block(uint64_t seed, uint64_t version, uint64_t file_bytes, uint64_t offset,
                std::span<std::byte> out) {
  const uint64_t end = offset + out.size();
  const uint64_t from = std::clamp(BlockVersion::kKeptBytes, offset, end);
  const uint64_t to = std::clamp(BlockVersion::start_of_kept_end(file_bytes), from, end);
  generate_data(seed, offset, out.first(from - offset));
  generate_data(seed + version, from, out.subspan(from - offset, to - from));
  generate_data(seed, to, out.subspan(to - offset));
}

BlockTable::BlockTable(PromiseRecord& record, uint64_t first_version, uint64_t block_bytes, uint64_t blocks)
    : record_(record), states_(std::min(blocks, kMostSlots)), next_version_(first_version) {
  const Descriptor& file = record.start_blocks(block_bytes, states_.size());
  const size_t bytes = kPromisesMagic.size() + states_.size() * sizeof(record_format::Slot);
  constexpr int kUse = PROT_READ | PROT_WRITE;
  void* start = file ? mmap(nullptr, bytes, kUse, MAP_SHARED, file.get(), 0) : MAP_FAILED;
  if (start == MAP_FAILED) {
    if (file) record.give_up(errno_text(errno));
    start = mmap(nullptr, bytes, kUse, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  if (start == MAP_FAILED) throw Failure(fmt::format("cannot map a table of blocks: {}.", errno_text(errno)));
  mapped_ = {static_cast<std::byte*>(start), bytes};
  std::memset(start, 0, bytes);  // So that no request pays for a page's first touch.
  std::memcpy(start, kPromisesMagic.data(), kPromisesMagic.size());
  slots_ = reinterpret_cast<record_format::Slot*>(&mapped_[kPromisesMagic.size()]);
}

BlockTable::~BlockTable() { munmap(mapped_.data(), mapped_.size()); }

std::optional<Promise> BlockTable::take_at_risk(uint64_t block, EventEdges now) {
  if (now.count == 0) return std::nullopt;
  const uint64_t slot = block % states_.size();
  const std::lock_guard lock(mutex_of(slot));
  SlotState& state = states_[slot];
  if (slots_[slot].place == 0 || !now.came_since(state.edges) || std::exchange(state.was_taken, true))
    return std::nullopt;
  return record_.promise_of(slots_[slot]);
}

uint64_t BlockTable::begin(uint64_t block) {
  const uint64_t slot = block % states_.size();
  __builtin_prefetch(&slots_[slot], 1);
  const std::lock_guard lock(mutex_of(slot));
  const uint64_t version = next_version_.fetch_add(1, std::memory_order_relaxed);
  if (states_[slot].under_way++ == 0) states_[slot].oldest_under_way = version;
  return version;
}

void BlockTable::acknowledge(uint64_t block, uint64_t file, uint64_t block_in_file, EventEdges now) {
  const uint64_t slot = block % states_.size();
  record_format::Slot promise{
      .place = file << record_format::Slot::kBlockBits | block_in_file,
      .acknowledged_ms =
          static_cast<uint32_t>(static_cast<uint64_t>(std::max(0.0, unix_time() - record_.started()) * 1e3))};
  const std::lock_guard lock(mutex_of(slot));
  SlotState& state = states_[slot];
  --state.under_way;
  if (file == 0 || (slots_[slot].place != 0 && slots_[slot].place != promise.place))
    forgotten_.fetch_add(1, std::memory_order_relaxed);
  if (file == 0) return;
  promise.version = state.oldest_under_way;
  promise.own_checksum = checksum_of(promise);
  slots_[slot] = promise;
  state.edges = now;
  state.was_taken = false;
}

}  // namespace stoker
