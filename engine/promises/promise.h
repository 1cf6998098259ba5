#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/storage/folder_mark.h"

// A promise is a write that storage said was durable: a flush that returned, or a finished upload.
namespace stoker {

/// Enough to tell later whether a file, or one block of it, still holds what was written.
struct Promise {
  std::string path;
  std::optional<uint64_t> offset;  ///< of a block; nothing for a whole file
  uint64_t bytes = 0;
  /// The bytes are those of generate_data(). Without a seed, they are known by the next two.
  std::optional<uint64_t> seed;
  uint32_t checksum = 0;
  uint64_t sample = 0;      ///< the eight bytes at sample_offset()
  uint64_t version = 0;     ///< of a block: the oldest that it may hold
  uint64_t file_bytes = 0;  ///< of a block's file
  bool replaced = false;    ///< the file had other contents before
  double acknowledged = 0;
  FolderMark mark;  ///< of its folder at the time, where that is known
};

/// The generator's bytes come in units of 16, each of which tells its stream and its place.
inline constexpr uint64_t kUnitBytes = 16;
constexpr uint64_t sample_offset(uint64_t bytes) { return bytes / 2 / kUnitBytes * kUnitBytes; }

/// A block that is written in place holds the stream of its file's seed plus its version. So whatever is
/// found there says which write it came from, even one that no record has.
struct BlockVersion {
  /// A file's ends stay at version 0, because by them it is known as Stoker's.
  static constexpr uint64_t kKeptBytes = 4096;
  static constexpr uint64_t start_of_kept_end(uint64_t file_bytes) {
    constexpr uint64_t kSector = 512;
    return file_bytes < kKeptBytes ? 0 : (file_bytes - kKeptBytes) / kSector * kSector;
  }

  static constexpr int kCountBits = 38;
  static constexpr int kRankBits = 12;
  static constexpr uint64_t kTurns = uint64_t{1} << (64 - kRankBits - kCountBits);

  /// `turn` is the folder's FolderMark::overwrites. A rank's versions count up from this one.
  static constexpr uint64_t first(uint64_t turn, uint64_t rank) {
    return (turn % kTurns << kRankBits | rank % (1 << kRankBits)) << kCountBits | 1;
  }
  static constexpr uint64_t turn_of(uint64_t version) { return version >> (kRankBits + kCountBits); }
  static constexpr uint64_t writer_of(uint64_t version) { return version >> kCountBits; }
};

/// In a mix: how often an event's command has been about to start, or has ended. It is odd in between.
struct EventEdges {
  uint16_t count = 0;

  /// Whether a promise that was made at `then` may have lived through an event.
  bool came_since(EventEdges then) const { return count != then.count || count % 2 == 1; }
};

}  // namespace stoker
