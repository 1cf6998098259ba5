#include "engine/promises/fingerprint.h"

#include <isa-l/crc.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace stoker {
namespace {

using AesBlock = std::array<uint8_t, kUnitBytes>;

/// In AES's field.
constexpr uint8_t aes_product(uint8_t a, uint8_t b) {
  uint8_t product = 0;
  for (; b != 0; b >>= 1, a = static_cast<uint8_t>(a << 1 ^ (a >> 7) * 0x1b)) product ^= (b & 1) * a;
  return product;
}

struct AesTables {
  std::array<uint8_t, 256> unsubstitute{};
  std::array<std::array<uint8_t, 256>, 4> unmix{};

  constexpr AesTables() {
    // 3 generates the field, and 0xf6 is its inverse.
    uint8_t power = 1;
    uint8_t inverse = 1;
    do {
      power = aes_product(power, 3);
      inverse = aes_product(inverse, 0xf6);
      uint8_t image = 0x63;
      for (int turn = 0; turn < 5; ++turn) image ^= std::rotl(inverse, turn);
      unsubstitute[image] = power;
    } while (power != 1);
    constexpr std::array<uint8_t, 4> kFactors = {14, 11, 13, 9};
    for (size_t i = 0; i < 4; ++i) {
      for (size_t x = 0; x < 256; ++x) unmix[i][x] = aes_product(static_cast<uint8_t>(x), kFactors[i]);
    }
  }
};

AesBlock undo_aes_round(AesBlock block, uint64_t key) {
  static const AesTables tables;
  for (size_t i = 0; i < block.size(); ++i) block[i] ^= static_cast<uint8_t>(key >> (i % 8 * 8));
  AesBlock before{};
  for (size_t column = 0; column < 4; ++column) {
    for (size_t row = 0; row < 4; ++row) {
      uint8_t unmixed = 0;
      for (size_t i = 0; i < 4; ++i) unmixed ^= tables.unmix[i][block[4 * column + (row + i) % 4]];
      before[4 * ((column + row) % 4) + row] = tables.unsubstitute[unmixed];
    }
  }
  return before;
}

}  // namespace

uint32_t extend_checksum(uint32_t so_far, std::span<const std::byte> bytes) {
  return crc32_gzip_refl(so_far, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::optional<uint64_t> seed_of_unit(uint64_t offset, std::span<const std::byte, kUnitBytes> unit) {
  // Those of generate_data(). Stored datasets depend on them, so they never change.
  constexpr uint64_t kFirstKey = 0x243F6A8885A308D3;
  constexpr uint64_t kSecondKey = 0x13198A2E03707344;
  AesBlock block{};
  std::memcpy(block.data(), unit.data(), block.size());
  for (const uint64_t key : {kSecondKey, kFirstKey, kSecondKey, kFirstKey})
    block = undo_aes_round(block, key);
  const auto [place, seed] = std::bit_cast<std::array<uint64_t, 2>>(block);
  return place == offset / kUnitBytes ? std::optional(seed) : std::nullopt;
}

void copy_overlap(uint64_t offset, std::span<const std::byte> bytes, uint64_t wanted,
                  std::span<std::byte> into) {
  const uint64_t from = std::max(offset, wanted);
  const uint64_t to = std::min(offset + bytes.size(), wanted + into.size());
  if (from < to) std::memcpy(&into[from - wanted], &bytes[from - offset], to - from);
}

void SummedContent::fill(uint64_t offset, std::span<std::byte> out) {
  content_.fill(offset, out);
  copy_overlap(offset, out, sample_offset(size()), std::as_writable_bytes(std::span(&sample_, 1)));
  const uint64_t end = offset + out.size();
  for (uint64_t at = offset; at < end;) {
    const auto next = runs_.upper_bound(at);
    const bool continues = next != runs_.begin() && std::prev(next)->second.end >= at;
    Run& run = continues ? std::prev(next)->second : runs_.emplace(at, Run{.end = at}).first->second;
    const uint64_t stop = next == runs_.end() ? end : std::min(end, next->first);
    if (run.end < stop) {
      run.checksum = extend_checksum(run.checksum, out.subspan(run.end - offset, stop - run.end));
      run.end = stop;
    }
    at = stop;
  }
}

bool SummedContent::describe(Promise& promise) const {
  uint64_t covered = 0;
  for (const auto& [start, run] : runs_) {
    if (start != covered) return false;
    promise.checksum = start == 0
                           ? run.checksum
                           : static_cast<uint32_t>(crc32_combine(promise.checksum, run.checksum,
                                                                 static_cast<z_off_t>(run.end - start)));
    covered = run.end;
  }
  promise.sample = sample_;
  return covered == size();
}

}  // namespace stoker
