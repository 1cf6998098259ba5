#pragma once

#include <array>
#include <span>
#include <vector>

#include "workloads/vectordb/parallel.h"
#include "workloads/vectordb/vector_source.h"

// Cutting a dataset into shards that fit in memory. Each vector joins two, so that their graphs knit
// together.
namespace stoker::vectordb {

using ShardPair = std::array<uint16_t, 2>;

/// Up to 10,000 vectors spread evenly at random, one after another.
std::vector<float> sample_vectors(const VectorSource& vectors);
uint64_t sample_bytes(uint64_t count, uint32_t dimension);

/// How many shards of at most `capacity` vectors it takes; 1 if all fit at once.
uint64_t shards_needed(uint64_t count, uint64_t capacity);
/// The most vectors that partition() puts in one of so many shards.
uint64_t shard_capacity(uint64_t count, uint64_t shards);

/// Gives each vector the two nearest shards, by k-means centres, that still have room. It advances by one for
/// each vector.
std::vector<ShardPair> partition(const VectorSource& vectors, uint32_t shards, const Advance& advance);

}  // namespace stoker::vectordb
