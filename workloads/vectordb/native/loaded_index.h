#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/run/session.h"
#include "workloads/vectordb/native/fetcher.h"
#include "workloads/vectordb/native/quantizer.h"

namespace stoker::vectordb {

/// Records in memory, one after another.
class RecordTable {
 public:
  RecordTable() = default;
  RecordTable(uint64_t count, uint64_t record_bytes)
      : bytes_(count * record_bytes), record_bytes_(record_bytes) {}
  std::byte* operator[](uint64_t record) const { return bytes_.bytes().data() + record * record_bytes_; }

 private:
  Buffer bytes_;
  uint64_t record_bytes_ = 0;
};

/// What a rank holds of an index while it searches. All lanes share it, and none changes it.
struct LoadedIndex {
  explicit LoadedIndex(const Index& index) : index(index) {}

  /// Reads it in a timed phase.
  Task<void> load(Session& session, bool verify);
  /// The memory that load() takes.
  static uint64_t bytes_for(const Index& index, bool verify);

  /// HNSW's neighbours of a node at a level above the lowest.
  std::span<const uint32_t> upper_neighbours(uint32_t node, uint32_t level) const;

  const Index& index;
  RecordTable resident;  ///< DISKANN's codes, or HNSW's nodes
  std::optional<Quantizer> quantizer;
  std::vector<std::vector<uint8_t>> entry_codes;
  std::unordered_map<uint64_t, std::vector<uint32_t>> upper_lists;  ///< by level and node
  uint32_t top_level = 0;
  SetChecksums node_sums;
  SetChecksums code_sums;

 private:
  Task<void> load_on(Lane& lane, int lanes, bool verify);
  Task<void> load_checksums(Storage& storage);
  Task<void> load_quantizer(Lane& lane, bool verify);
  Task<void> load_layers(Storage& storage, bool verify);
};

}  // namespace stoker::vectordb
