#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/async/loop.h"
#include "engine/storage/direct_buffers.h"
#include "workloads/vectordb/native/index.h"

namespace stoker::vectordb {

/// For each part of a set; empty if nothing is verified.
using SetChecksums = std::vector<std::vector<uint32_t>>;

/// The parts of a set, open on one lane for all of its clients.
struct OpenSet {
  /// `set` and `sums` outlive the result.
  static Task<std::shared_ptr<OpenSet>> open(Storage& storage, const RecordSet& set,
                                             const SetChecksums& sums);

  const RecordSet* set = nullptr;
  DirectBuffers* direct_buffers = nullptr;
  std::vector<std::unique_ptr<OpenRecordFile>> parts;
};

/// One client's reads of scattered records: all of a round together, and a wait for all of them.
class RecordFetcher {
 public:
  /// Whether records in the same block share a read. DiskANN's nodes do not; AiSAQ's codes do.
  enum class Sharing { never, by_block };

  RecordFetcher(Loop& loop, std::shared_ptr<OpenSet> open, size_t most_at_once, Sharing sharing);

  /// Returns the number of reads.
  Task<uint64_t> fetch(std::span<const uint32_t> ids);
  /// The record of ids[i], until the next fetch.
  const std::byte* operator[](size_t i) const { return records_[i]; }
  uint64_t read_bytes() const { return open_->set->layout.block_bytes; }

 private:
  void plan_reads(std::span<const uint32_t> ids);
  Task<void> read_from_several_parts();

  Loop& loop_;
  std::shared_ptr<OpenSet> open_;
  Sharing sharing_;
  std::shared_ptr<const Buffer> buffer_;
  std::vector<uint32_t> order_;
  std::vector<Extent> extents_;
  std::vector<uint32_t> parts_;  ///< of each extent, ascending
  std::vector<const std::byte*> records_;
};

}  // namespace stoker::vectordb
