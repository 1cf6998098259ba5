#include "workloads/formats/steered_payload.h"

#include <isa-l/crc.h>

#include <array>

#include "engine/base/data_generator.h"
#include "engine/base/random.h"
#include "engine/base/units.h"
#include "workloads/formats/bytes.h"

namespace stoker::formats {
namespace {

/// Blocks end at multiples of this in the file, so that one rarely straddles two writes.
constexpr uint64_t kSteeredBlock = 256 * kKiB;
constexpr uint64_t kSteeringBytes = 4;

}  // namespace

uint32_t zip_crc32(uint32_t crc, std::span<const std::byte> bytes) {
  return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

uint32_t crc32c(uint32_t crc, std::span<const std::byte> bytes) {
  // The library only reads the bytes, but does not say so.
  auto* data = const_cast<unsigned char*>(reinterpret_cast<const unsigned char*>(bytes.data()));
  return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~crc);
}

// A first or last block too short to steer joins its neighbour.
SteeredPayload::SteeredPayload(uint64_t seed, uint64_t start, uint64_t end, Crc32 crc, uint32_t crc_before)
    : seed_(seed),
      start_(start),
      end_(end),
      crc_(crc),
      crc_before_(crc_before),
      first_block_((start + kSteeringBytes - 1) / kSteeredBlock),
      last_block_(std::max(first_block_, (std::max(end, kSteeringBytes) - kSteeringBytes) / kSteeredBlock)) {}

uint64_t SteeredPayload::block_end(uint64_t block) const {
  return block == last_block_ ? end_ : (block + 1) * kSteeredBlock;
}

uint32_t SteeredPayload::crc_after(uint64_t block) const {
  constexpr std::array<std::byte, kSteeringBytes> kZeros{};
  return crc_(static_cast<uint32_t>(derive_seed(seed_, block_end(block))), kZeros);
}

uint32_t SteeredPayload::crc_of_stream(uint32_t crc, uint64_t from, uint64_t to) const {
  std::array<std::byte, 16 * kKiB> piece;
  for (; from < to; from += piece.size()) {
    const std::span<std::byte> bytes(piece.data(), std::min<uint64_t>(piece.size(), to - from));
    generate_data(seed_, from, bytes);
    crc = crc_(crc, bytes);
  }
  return crc;
}

uint32_t SteeredPayload::final_crc() const {
  return end_ - start_ < kSteeringBytes ? crc_of_stream(crc_before_, start_, end_) : crc_after(last_block_);
}

void SteeredPayload::fill(uint64_t offset, std::span<std::byte> out) const {
  const uint64_t stop = std::min(end_, offset + out.size());
  for (uint64_t at = std::max(start_, offset); at < stop;) {
    const uint64_t block = std::clamp(at / kSteeredBlock, first_block_, last_block_);
    const uint64_t until = std::min(stop, block_end(block));
    generate_data(seed_, at, out.subspan(at - offset, until - at));
    if (end_ - start_ >= kSteeringBytes && until > block_end(block) - kSteeringBytes) {
      const uint64_t steering_at = block_end(block) - kSteeringBytes;
      const uint64_t at_hand = std::min(at, steering_at);
      uint32_t crc = block == first_block_
                         ? crc_of_stream(crc_before_, start_, at_hand)
                         : crc_of_stream(crc_after(block - 1), block * kSteeredBlock, at_hand);
      if (at < steering_at) crc = crc_(crc, out.subspan(at - offset, steering_at - at));
      // The next four bytes are XORed into the register, so these leave it as if it had held the seeded
      // value.
      overlay(little_endian({{crc ^ derive_seed(seed_, block_end(block)), kSteeringBytes}}), steering_at,
              offset, out);
    }
    at = until;
  }
}

}  // namespace stoker::formats
