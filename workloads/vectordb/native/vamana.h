#pragma once

#include <span>
#include <vector>

#include "engine/storage/buffer.h"
#include "workloads/vectordb/kernels.h"
#include "workloads/vectordb/parallel.h"
#include "workloads/vectordb/vector_source.h"

namespace stoker::vectordb {

/// Some of a dataset's vectors in memory, such that nearness among them is squared_l2. For inner products,
/// one more coordinate makes all equally long, which turns the largest product into the least distance.
class Points {
 public:
  Points(const VectorSource& vectors, std::span<const uint32_t> ids, Measure measure);
  /// The floats of a row: whole cache lines.
  static size_t width_for(uint32_t dimension, Measure measure);

  uint32_t count() const { return count_; }
  size_t width() const { return width_; }
  float* operator[](uint32_t point) const {
    return reinterpret_cast<float*>(rows_.bytes().data()) + point * width_;
  }

 private:
  uint32_t count_;
  size_t width_;
  Buffer rows_;
};

/// Lists of neighbours with room for `capacity` each.
class Graph {
 public:
  Graph(uint32_t count, uint32_t capacity) : stride_(capacity + 1), cells_(count * stride_) {}

  std::span<const uint32_t> neighbours(uint32_t node) const {
    const uint32_t* row = &cells_[node * stride_];
    return {row + 1, row[0]};
  }
  void set(uint32_t node, std::span<const uint32_t> neighbours);
  /// Returns false if the list is full.
  bool add(uint32_t node, uint32_t neighbour);

  uint32_t entry = 0;

 private:
  size_t stride_;
  std::vector<uint32_t> cells_;
};

/// The Vamana graph of DiskANN (Subramanya et al., 2019), entered at the medoid. It advances by one for each
/// point.
Graph build_vamana(const Points& points, uint32_t max_degree, uint32_t list, const Advance& advance);

/// The memory that Points and build_vamana() take for each point.
uint64_t vamana_bytes_per_point(uint32_t dimension, Measure measure, uint32_t max_degree);

}  // namespace stoker::vectordb
