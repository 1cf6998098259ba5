#pragma once

#include <map>
#include <optional>

#include "engine/promises/promise.h"
#include "engine/storage/content.h"

// How bytes are known again.
namespace stoker {

/// CRC-32, continued from `so_far`.
uint32_t extend_checksum(uint32_t so_far, std::span<const std::byte> bytes);

/// The seed of the stream that has these 16 bytes at `offset`, or nothing if generate_data() never puts them
/// there. It undoes the generator, so other bytes pass once in 2^64 times.
std::optional<uint64_t> seed_of_unit(uint64_t offset, std::span<const std::byte, kUnitBytes> unit);

/// Sums another content's bytes as they are made, while they are still in the processor's cache. Parts may
/// come in any order, and more than once.
class SummedContent final : public Content {
 public:
  explicit SummedContent(Content& content) : content_(content) {}
  uint64_t size() const override { return content_.size(); }
  void fill(uint64_t offset, std::span<std::byte> out) override;

  /// Sets the checksum and the sample. Returns false if some bytes were never asked for.
  bool describe(Promise& promise) const;

 private:
  struct Run {
    uint64_t end = 0;
    uint32_t checksum = 0;
  };
  Content& content_;
  std::map<uint64_t, Run> runs_;  ///< by their start; they never overlap
  uint64_t sample_ = 0;
};

/// Copies what `bytes`, which lie at `offset`, have of the place at `wanted`.
void copy_overlap(uint64_t offset, std::span<const std::byte> bytes, uint64_t wanted,
                  std::span<std::byte> into);

}  // namespace stoker
