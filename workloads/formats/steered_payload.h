#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace stoker::formats {

/// A checksum in zlib's convention: it takes the checksum so far.
using Crc32 = uint32_t (*)(uint32_t crc, std::span<const std::byte> bytes);
uint32_t zip_crc32(uint32_t crc, std::span<const std::byte> bytes);
uint32_t crc32c(uint32_t crc, std::span<const std::byte> bytes);

/// Random bytes whose CRC is known before they are made, so that a header can state it and any part of
/// a file can be made on its own.
///
/// The last four bytes of each 256 KiB block cancel the CRC so far and steer it to a seeded value.
/// They are as random as the rest.
class SteeredPayload {
 public:
  /// It fills [start, end) of its file. `crc_before` covers what the checksum takes in ahead of it.
  SteeredPayload(uint64_t seed, uint64_t start, uint64_t end, Crc32 crc, uint32_t crc_before);

  uint32_t final_crc() const;
  /// Writes its part of `out`, which stands at `offset` in the file.
  void fill(uint64_t offset, std::span<std::byte> out) const;

 private:
  uint64_t block_end(uint64_t block) const;
  uint32_t crc_after(uint64_t block) const;
  uint32_t crc_of_stream(uint32_t crc, uint64_t from, uint64_t to) const;

  uint64_t seed_;
  uint64_t start_;
  uint64_t end_;
  Crc32 crc_;
  uint32_t crc_before_;
  uint64_t first_block_;
  uint64_t last_block_;
};

}  // namespace stoker::formats
