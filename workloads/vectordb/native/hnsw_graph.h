#pragma once

#include <vector>

#include "workloads/vectordb/native/vamana.h"

namespace stoker::vectordb {

/// The layers of an HNSW index (Malkov and Yashunin, 2016).
struct HnswGraph {
  Graph lowest;
  /// The records of Index::layers(), one after another.
  std::vector<uint32_t> upper;
};

/// It advances by one for each point.
HnswGraph build_hnsw(const Points& points, uint32_t m, uint32_t ef_construction, const Advance& advance);

/// The memory that Points and build_hnsw() take for each point.
uint64_t hnsw_bytes_per_point(uint32_t dimension, Measure measure, uint32_t m);

}  // namespace stoker::vectordb
