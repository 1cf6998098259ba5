// How an inference server's ranks load a model: each goes through every file, and they share a page cache.
#pragma once

#include "engine/run/lane.h"
#include "workloads/checkpoint/report/evidence.h"
#include "workloads/modelload/tensors.h"

namespace stoker::modelload {

enum class Strategy {
  eager,    ///< reads each file whole
  mmap,     ///< maps each file, and takes page faults for its part of each tensor
  prefetch  ///< the same, while threads read the files ahead of it
};

/// A rank prefetches this many of its files at once.
inline constexpr uint64_t kPrefetchThreads = 8;

struct Server {
  Strategy strategy = Strategy::mmap;
  uint64_t ranks = 1;
  uint64_t request_bytes = 0;
};

/// The ranks together count each byte once, however many of them read it.
Task<void> load_rank(Lane& lane, const Server& server, std::span<const Shard> shards, uint64_t rank,
                     checkpoint::ProcessTime& time);

}  // namespace stoker::modelload
