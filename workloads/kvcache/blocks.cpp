#include "workloads/kvcache/blocks.h"

#include <algorithm>

namespace stoker::kvcache {
namespace {

Block chunk_at(const Load& load, uint64_t index) { return {uint64_t{1} << 63 | index, load.chunk_tokens}; }

Task<void> store_remaining(Trial& trial, Cache& cache, const std::vector<Block>& blocks, size_t& next) {
  while (next < blocks.size()) {
    const Block block = blocks[next++];
    co_await cache.store(block.key, trial.bytes_of(block.tokens));
  }
}

}  // namespace

std::vector<Block> document_chunks(const Settings& settings) {
  std::vector<Block> chunks(settings.documents * settings.load.chunks_per_document);
  for (size_t i = 0; i < chunks.size(); ++i) chunks[i] = chunk_at(settings.load, i);
  return chunks;
}

std::vector<Block> retrieved_chunks(const Settings& settings, const Turn& turn) {
  if (settings.documents == 0 || !turn.retrieval) return {};
  const Load& load = settings.load;
  const uint64_t first = *turn.retrieval % settings.documents * load.chunks_per_document;
  const Permutation ranking(load.chunks_per_document, *turn.retrieval);
  std::vector<Block> chunks(load.chunks_per_request);
  for (size_t i = 0; i < chunks.size(); ++i) chunks[i] = chunk_at(load, first + ranking(i));
  return chunks;
}

Task<void> store_together(Trial& trial, Cache& cache, const std::vector<Block>& blocks) {
  const uint64_t writers = std::min<uint64_t>(blocks.size(), trial.settings.writers(trial.option));
  size_t next = 0;
  TaskGroup group(trial.lane.loop());
  for (uint64_t i = 0; i < writers; ++i)
    group.spawn(until_time_up(store_remaining(trial, cache, blocks, next)));
  co_await group.join();
  trial.check_time();
}

}  // namespace stoker::kvcache
