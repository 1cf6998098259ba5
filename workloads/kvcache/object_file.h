#pragma once

#include <optional>
#include <string>

#include "engine/storage/content.h"
#include "workloads/formats/npy_header.h"

namespace stoker::kvcache {

/// One object on storage: a NumPy file of fp16 values. Its name alone gives its bytes, so that what a
/// killed run left behind can be told from anyone else's files.
class ObjectFile final : public Content {
 public:
  static constexpr uint64_t kHeaderBytes = formats::kNpyHeaderBytes;

  /// `owner` is unique to one client of one run, so no two objects share a block of data.
  ObjectFile(uint64_t owner, uint64_t serial, uint64_t payload_bytes)
      : owner_(owner), serial_(serial), payload_bytes_(payload_bytes) {}
  /// Nothing unless name() would give exactly this.
  static std::optional<ObjectFile> from_name(const std::string& name);

  std::string name() const;
  uint64_t owner() const { return owner_; }
  uint64_t payload_bytes() const { return payload_bytes_; }

  uint64_t size() const override { return kHeaderBytes + payload_bytes_; }
  void fill(uint64_t offset, std::span<std::byte> out) override;

 private:
  uint64_t owner_;
  uint64_t serial_;
  uint64_t payload_bytes_;
};

/// What an object takes of the storage's capacity.
uint64_t footprint_of(uint64_t payload_bytes);

}  // namespace stoker::kvcache
