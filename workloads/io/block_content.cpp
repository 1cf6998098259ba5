#include "workloads/io/block_content.h"

#include <array>
#include <cstring>

#include "engine/promises/block_table.h"
#include "engine/promises/fingerprint.h"

namespace stoker::io {

void FileContent::fill(uint64_t generation, uint64_t offset, std::span<std::byte> out) const {
  fill_block(seed, generation, bytes, offset, out);
}

std::optional<uint64_t> FileContent::generation_of(uint64_t offset, std::span<const std::byte> sector) const {
  const auto holds = [&](uint64_t generation) {
    std::array<std::byte, kSectorBytes> expected{};
    fill(generation, offset, std::span(expected).first(sector.size()));
    return std::memcmp(expected.data(), sector.data(), sector.size()) == 0;
  };
  if (holds(0)) return 0;
  if (turns == 0 || sector.size() < kUnitBytes) return std::nullopt;
  const std::optional<uint64_t> stream = seed_of_unit(offset, sector.first<kUnitBytes>());
  // Another file's bytes give a generation that no run has reached.
  if (!stream || BlockVersion::turn_of(*stream - seed) > turns || !holds(*stream - seed)) return std::nullopt;
  return *stream - seed;
}

}  // namespace stoker::io
