#include "workloads/vectordb/native/quantizer.h"

#include <algorithm>
#include <utility>

#include "engine/base/random.h"

namespace stoker::vectordb {
namespace {

std::vector<uint32_t> chunk_bounds(uint64_t dimension, uint32_t chunks) {
  std::vector<uint32_t> bounds;
  for (uint64_t chunk = 0; chunk <= chunks; ++chunk) bounds.push_back(chunk * dimension / chunks);
  return bounds;
}

/// Lloyd's algorithm on pieces of `width` values. A centroid that attracts none starts again elsewhere.
void train_chunk(std::span<const float> pieces, size_t width, Random random, float* centroids) {
  constexpr int kRounds = 8;
  const size_t count = pieces.size() / width;
  std::vector<float> sums(kCentroids * width);
  std::vector<uint32_t> members(kCentroids);
  for (int round = 0;; ++round) {
    for (size_t centroid = 0; centroid < kCentroids; ++centroid) {
      const float* from =
          members[centroid] > 0 ? &sums[centroid * width] : &pieces[random.below(count) * width];
      const auto share = static_cast<float>(std::max(members[centroid], 1U));
      for (size_t i = 0; i < width; ++i) centroids[i * kCentroids + centroid] = from[i] / share;
    }
    if (round == kRounds) return;
    std::fill(sums.begin(), sums.end(), 0);
    std::fill(members.begin(), members.end(), 0);
    for (size_t at = 0; at < pieces.size(); at += width) {
      const size_t centroid = nearest_centroid(pieces.subspan(at, width), centroids);
      ++members[centroid];
      for (size_t i = 0; i < width; ++i) sums[centroid * width + i] += pieces[at + i];
    }
  }
}

}  // namespace

Quantizer::Quantizer(std::vector<float> centroids, uint32_t chunks)
    : centroids_(std::move(centroids)), bounds_(chunk_bounds(centroids_.size() / kCentroids, chunks)) {
  for (size_t at = 0; at < centroids_.size(); at += kCentroids) {
    const auto [low, high] = std::minmax_element(&centroids_[at], &centroids_[at] + kCentroids);
    extents_.push_back({*low, *high});
  }
}

Quantizer Quantizer::train(std::span<const float> sample, uint32_t dimension, uint32_t chunks,
                           const Advance& advance) {
  const std::vector<uint32_t> bounds = chunk_bounds(dimension, chunks);
  std::vector<float> centroids(dimension * kCentroids);
  parallel_for(chunks, 1, [&](uint64_t chunk, uint64_t) {
    const size_t width = bounds[chunk + 1] - bounds[chunk];
    std::vector<float> pieces;
    for (size_t at = bounds[chunk]; at < sample.size(); at += dimension) {
      pieces.insert(pieces.end(), &sample[at], &sample[at] + width);
    }
    train_chunk(pieces, width, Random(chunk), &centroids[bounds[chunk] * kCentroids]);
    advance(1);
  });
  return {std::move(centroids), chunks};
}

void Quantizer::encode(std::span<const float> vector, uint8_t* code) const {
  for (uint32_t chunk = 0; chunk < chunks(); ++chunk) {
    const uint32_t first = bounds_[chunk];
    code[chunk] =
        nearest_centroid(vector.subspan(first, bounds_[chunk + 1] - first), &centroids_[first * kCentroids]);
  }
}

Quantizer::Range Quantizer::distance_range(Measure measure, std::span<const float> query,
                                           uint32_t chunk) const {
  Range range;
  for (uint32_t i = bounds_[chunk]; i < bounds_[chunk + 1]; ++i) {
    const auto [low, high] = extents_[i];
    if (measure == Measure::squared_l2) {
      const float gap = std::max(query[i] - low, high - query[i]);
      range.high += gap * gap;
    } else {
      range.low += std::min(-query[i] * low, -query[i] * high);
      range.high += std::max(-query[i] * low, -query[i] * high);
    }
  }
  return range;
}

void Quantizer::tabulate(Measure measure, std::span<const float> query, std::vector<uint16_t>& table) const {
  float widest = 1e-30F;
  for (uint32_t chunk = 0; chunk < chunks(); ++chunk) {
    const Range range = distance_range(measure, query, chunk);
    widest = std::max(widest, range.high - range.low);
  }
  table.resize(chunks() * kCentroids);
  for (uint32_t chunk = 0; chunk < chunks(); ++chunk) {
    const uint32_t first = bounds_[chunk];
    const float offset = measure == Measure::squared_l2 ? 0 : distance_range(measure, query, chunk).low;
    tabulate_centroids(measure, query.subspan(first, bounds_[chunk + 1] - first),
                       &centroids_[first * kCentroids], offset, 65535 / widest, &table[chunk * kCentroids]);
  }
}

}  // namespace stoker::vectordb
