#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "engine/promises/promise.h"

// A record's bytes, in the host's order. Entries are changed in place, and their room is used again, so a
// record holds only the promises that stand. No entry undoes another, so any part of a record is true.
namespace stoker::record_format {

inline constexpr uint32_t kVersion = 1;

struct Header {
  char magic[16] = {};
  uint32_t version = kVersion;
  uint32_t rank = 0;
  uint32_t ranks = 1;
  uint8_t closed = 0;  ///< the run came to its end, well or not
  uint8_t spare = 0;
  uint8_t on_same_storage = 0;  ///< the record lay on the storage under test
  uint8_t checked = 0;          ///< the rank itself then read everything back
  uint64_t used = 0;            ///< the bytes of the header and the entries
  uint64_t forgotten = 0;
  double started = 0;
  uint64_t block_bytes = 0;
  uint64_t slots = 0;  ///< in the table of blocks
  char host[72] = {};
};

enum class Kind : uint8_t {
  base,  ///< the first entry, whose path the others share a start with
  folder,
  seeded_file,
  summed_file,
  file_of_blocks,
};

enum class State : uint8_t { free, unsynced, syncing, stands, released };

/// The rest of its path follows it.
struct Entry {
  uint32_t length = 0;  ///< to the next entry; a multiple of kEntryStep
  State state = State::free;
  uint8_t spare = 0;
  EventEdges edges;
  uint32_t own_checksum = 0;  ///< of all that follows
  Kind kind = Kind::base;
  uint8_t replaced = 0;
  uint16_t shared = 0;  ///< how much of the path is the base's
  uint32_t rest = 0;
  uint32_t checksum = 0;  ///< of a folder: its rebuilds
  uint64_t bytes = 0;     ///< of a folder: its overwrites
  uint64_t key = 0;       ///< the seed, the sample, or a folder's identity
  double acknowledged = 0;
};
inline constexpr size_t kEntryStep = 16;
static_assert(sizeof(Header) % kEntryStep == 0 && sizeof(Entry) == 48);

uint32_t checksum_of(const Entry& entry, std::string_view rest);

/// The table is the magic and then these. Block n has slot n modulo their number.
struct Slot {
  static constexpr int kBlockBits = 40;

  uint64_t place = 0;  ///< its file's entry, in steps, above its number within that file; 0 if it is empty
  uint64_t version = 0;
  uint32_t acknowledged_ms = 0;  ///< since the record was started
  uint32_t own_checksum = 0;
};

uint32_t checksum_of(const Slot& slot);

}  // namespace stoker::record_format
