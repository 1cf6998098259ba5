#include "workloads/vectordb/native/partition.h"

#include <algorithm>

#include "engine/base/random.h"
#include "engine/base/units.h"
#include "workloads/vectordb/kernels.h"

namespace stoker::vectordb {
namespace {

constexpr uint64_t kSampleVectors = 10'000;
/// The places in all shards for each vector: its two, and room for shards to differ in size.
constexpr uint64_t kPlacesPerVector = 3;

class Centres {
 public:
  Centres(std::span<const float> sample, size_t dimension, uint32_t count)
      : dimension_(dimension), values_(count * dimension) {
    const size_t points = sample.size() / dimension;
    for (uint32_t centre = 0; centre < count; ++centre) {
      std::copy_n(&sample[centre % points * dimension], dimension, &values_[centre * dimension]);
      rows_.push_back(&values_[centre * dimension]);
    }
    for (int round = 0; round < 8; ++round) move_to_means(sample);
  }

  void measure(const float* vector, float* out) const {
    distances(Measure::squared_l2, vector, rows_, dimension_, out);
  }

 private:
  void move_to_means(std::span<const float> sample) {
    std::vector<std::vector<const float*>> members(rows_.size());
    std::vector<float> found(rows_.size());
    for (size_t at = 0; at < sample.size(); at += dimension_) {
      measure(&sample[at], found.data());
      members[std::min_element(found.begin(), found.end()) - found.begin()].push_back(&sample[at]);
    }
    for (size_t centre = 0; centre < rows_.size(); ++centre) {
      if (members[centre].empty()) continue;
      const auto mean = std::span(values_).subspan(centre * dimension_, dimension_);
      std::fill(mean.begin(), mean.end(), 0);
      for (const float* member : members[centre])
        add_scaled(mean, member, 1 / static_cast<float>(members[centre].size()));
    }
  }

  size_t dimension_;
  std::vector<float> values_;
  std::vector<const float*> rows_;
};

/// Takes a place in the nearest shard that has one, other than `besides`.
uint16_t take_place(std::span<const float> found, std::vector<uint64_t>& room, size_t besides) {
  size_t best = besides == 0 ? 1 : 0;
  for (size_t shard = 0; shard < room.size(); ++shard) {
    if (shard != besides && room[shard] > 0 && (room[best] == 0 || found[shard] < found[best])) best = shard;
  }
  --room[best];
  return static_cast<uint16_t>(best);
}

}  // namespace

std::vector<float> sample_vectors(const VectorSource& vectors) {
  const size_t dimension = vectors.dimension();
  std::vector<float> sample(sample_bytes(vectors.count(), dimension) / sizeof(float));
  const Permutation order(vectors.count(), 0);
  parallel_for(sample.size() / dimension, 256, [&](uint64_t first, uint64_t end) {
    for (uint64_t i = first; i < end; ++i)
      vectors.read(order(i), std::span(sample).subspan(i * dimension, dimension));
  });
  return sample;
}

uint64_t sample_bytes(uint64_t count, uint32_t dimension) {
  return std::min(count, kSampleVectors) * dimension * sizeof(float);
}

uint64_t shards_needed(uint64_t count, uint64_t capacity) {
  return count <= capacity ? 1 : divide_up(kPlacesPerVector * count, capacity);
}

uint64_t shard_capacity(uint64_t count, uint64_t shards) {
  return shards == 1 ? count : divide_up(kPlacesPerVector * count, shards);
}

std::vector<ShardPair> partition(const VectorSource& vectors, uint32_t shards, const Advance& advance) {
  constexpr uint64_t kStretch = 8192;
  const Centres centres(sample_vectors(vectors), vectors.dimension(), shards);
  std::vector<ShardPair> pairs(vectors.count());
  std::vector<uint64_t> room(shards, shard_capacity(vectors.count(), shards));
  std::vector<float> found(kStretch * shards);
  for (uint64_t start = 0; start < vectors.count(); start += kStretch) {
    const uint64_t count = std::min(kStretch, vectors.count() - start);
    parallel_for(count, 128, [&](uint64_t first, uint64_t end) {
      std::vector<float> vector(vectors.dimension());
      for (uint64_t i = first; i < end; ++i) {
        vectors.read(start + i, vector);
        centres.measure(vector.data(), &found[i * shards]);
      }
    });
    for (uint64_t i = 0; i < count; ++i) {
      const auto row = std::span(found).subspan(i * shards, shards);
      const uint16_t nearest = take_place(row, room, shards);
      pairs[start + i] = {nearest, take_place(row, room, nearest)};
    }
    advance(count);
  }
  return pairs;
}

}  // namespace stoker::vectordb
