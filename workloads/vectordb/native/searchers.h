#pragma once

#include <memory>

#include "workloads/vectordb/engine.h"
#include "workloads/vectordb/native/loaded_index.h"

// The clients of the native engine. Each answers the queries of a batch one after another.
namespace stoker::vectordb {

/// A client's reads of the graph and, for AISAQ, of the codes; each adds its cost to the outcome.
class GraphReader {
 public:
  GraphReader(Loop& loop, const NodeShape& shape, std::shared_ptr<OpenSet> open_nodes,
              std::shared_ptr<OpenSet> open_codes, uint32_t beam_width);

  bool has_codes() const { return codes_.has_value(); }
  uint32_t beam_width() const { return beam_width_; }
  Task<void> read_nodes(std::span<const uint32_t> ids, BatchOutcome& outcome);
  Task<void> read_codes(std::span<const uint32_t> ids, BatchOutcome& outcome);
  const std::byte* node(size_t i) const { return nodes_[i]; }
  const uint8_t* code(size_t i) const { return reinterpret_cast<const uint8_t*>((*codes_)[i]); }

 private:
  uint32_t beam_width_;
  RecordFetcher nodes_;
  std::optional<RecordFetcher> codes_;
};

/// DiskANN's beam search, with the codes in memory or, as in AiSAQ, on storage.
std::unique_ptr<Searcher> make_beam_searcher(const LoadedIndex& loaded, GraphReader reader, uint32_t top_k);

/// The reads of a beam search without its arithmetic, and without answers. If the store keeps no data, the
/// edges are computed instead of taken from what was read.
std::unique_ptr<Searcher> make_synthetic_searcher(const Index& index, GraphReader reader, bool keeps_data);

std::unique_ptr<Searcher> make_hnsw_searcher(const LoadedIndex& loaded, uint32_t top_k);

}  // namespace stoker::vectordb
