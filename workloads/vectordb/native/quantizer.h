#pragma once

#include <span>
#include <vector>

#include "workloads/vectordb/kernels.h"
#include "workloads/vectordb/parallel.h"

namespace stoker::vectordb {

/// Product quantisation: a vector is cut into chunks, and each is stood for by the nearest of 256 centroids.
class Quantizer {
 public:
  /// `centroids` holds kCentroids values for each dimension.
  Quantizer(std::vector<float> centroids, uint32_t chunks);

  /// By k-means on whole vectors that lie one after another. It advances by one for each chunk.
  static Quantizer train(std::span<const float> sample, uint32_t dimension, uint32_t chunks,
                         const Advance& advance);

  const std::vector<float>& centroids() const { return centroids_; }
  uint32_t chunks() const { return static_cast<uint32_t>(bounds_.size() - 1); }

  void encode(std::span<const float> vector, uint8_t* code) const;
  /// The table for score_codes(). Its sums rank codes by their distance from the query. Sixteen bits an
  /// entry are far finer than the codes, and halve what a query in flight keeps in the processor's cache.
  void tabulate(Measure measure, std::span<const float> query, std::vector<uint16_t>& table) const;

 private:
  struct Range {
    float low = 0;
    float high = 0;
  };
  /// Bounds on the distances from the query to one chunk's centroids.
  Range distance_range(Measure measure, std::span<const float> query, uint32_t chunk) const;

  std::vector<float> centroids_;
  std::vector<uint32_t> bounds_;  ///< the first dimension of each chunk, and the end of the last
  std::vector<Range> extents_;    ///< of the centroids in each dimension
};

}  // namespace stoker::vectordb
