#include "workloads/io/block_content.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/base/data_generator.h"
#include "engine/base/random.h"
#include "engine/base/units.h"

namespace stoker::io {
namespace {

constexpr uint64_t kKeptEndBytes = 4096;

/// A sector begins with its generation under this mask, which ties it to its file and offset.
uint64_t stamp_mask(uint64_t seed, uint64_t offset) { return scramble(seed + offset); }

}  // namespace

void FileContent::fill(uint64_t generation, uint64_t offset, std::span<std::byte> out) const {
  if (generation == 0) return generate_data(seed, offset, out);
  generate_data(derive_seed(seed, generation), offset, out);
  const uint64_t end = offset + out.size();
  for (uint64_t sector = offset / kSectorBytes * kSectorBytes; sector < end; sector += kSectorBytes) {
    const uint64_t stamp = generation ^ stamp_mask(seed, sector);
    if (sector >= offset && sector + sizeof stamp <= end) {
      std::memcpy(&out[sector - offset], &stamp, sizeof stamp);
      continue;
    }
    // An upload may cut its pieces anywhere.
    const auto stamp_bytes = std::as_bytes(std::span(&stamp, 1));
    for (uint64_t at = std::max(sector, offset); at < std::min(sector + sizeof stamp, end); ++at)
      out[at - offset] = stamp_bytes[at - sector];
  }
  const uint64_t last = (bytes - std::min(bytes, kKeptEndBytes)) / kSectorBytes * kSectorBytes;
  if (offset < kKeptEndBytes) generate_data(seed, offset, out.first(std::min(end, kKeptEndBytes) - offset));
  if (const uint64_t from = std::max(last, offset); from < end)
    generate_data(seed, from, out.subspan(from - offset));
}

std::optional<uint64_t> FileContent::generation_of(uint64_t offset, std::span<const std::byte> sector) const {
  uint64_t stamp = 0;
  std::memcpy(&stamp, sector.data(), std::min(sizeof stamp, sector.size()));
  std::array<std::byte, kSectorBytes> expected{};
  for (const uint64_t generation : {uint64_t{0}, stamp ^ stamp_mask(seed, offset)}) {
    fill(generation, offset, std::span(expected).first(sector.size()));
    if (std::memcmp(expected.data(), sector.data(), sector.size()) == 0) return generation;
  }
  return std::nullopt;
}

}  // namespace stoker::io
