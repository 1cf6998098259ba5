#pragma once

#include <cstdint>
#include <optional>
#include <span>

// What the bytes of a file are. Every write brings new ones, so that no array can deduplicate them, and each
// sector says where it belongs and which write it is from.
namespace stoker::io {

inline constexpr uint64_t kSectorBytes = 512;

struct FileContent {
  uint64_t seed = 0;
  uint64_t bytes = 0;
  uint64_t turns = 0;  ///< how many runs have written into it

  /// A generation is a BlockVersion, and 0 is what `datagen` wrote. The first and last 4 KiB keep that in
  /// every generation, because by them the file is known as Stoker's.
  void fill(uint64_t generation, uint64_t offset, std::span<std::byte> out) const;
  /// Of the sector at this offset; nothing if no write of Stoker's can have put those bytes there.
  std::optional<uint64_t> generation_of(uint64_t offset, std::span<const std::byte> sector) const;
};

}  // namespace stoker::io
