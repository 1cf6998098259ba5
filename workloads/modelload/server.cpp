#include "workloads/modelload/server.h"

#include <algorithm>

#include "engine/async/group.h"

namespace stoker::modelload {
namespace {

class RankLoad {
 public:
  RankLoad(Lane& lane, const Server& server, std::span<const Shard> shards, uint64_t rank,
           checkpoint::ProcessTime& time)
      : lane_(lane), server_(server), shards_(shards), rank_(rank), time_(time), next_prefetched_(rank) {}

  Task<void> load() {
    const TimePoint start = lane_.loop().now();
    for (const Shard& shard : shards_) {
      RandomContent expected(shard.seed.value_or(0), shard.bytes);
      Verifier verifier(expected, shard.path);
      Sink* const sink = shard.seed ? &verifier : nullptr;
      Task<void> loading =
          server_.strategy == Strategy::eager ? read_whole(shard, true, sink) : map_parts(shard, sink);
      co_await loading;
    }
    ready_ = true;
    time_.elapsed_s = to_seconds(lane_.loop().now() - start);
    lane_.meter().add_request(lane_.loop().now() - start);
  }

  /// The ranks take the files in turn.
  Task<void> prefetch() {
    while (next_prefetched_ < shards_.size() && !ready_) {
      const Shard& shard = shards_[std::exchange(next_prefetched_, next_prefetched_ + server_.ranks)];
      co_await read_whole(shard, false, nullptr);
    }
  }

 private:
  Task<void> read_whole(const Shard& shard, bool counts, Sink* sink) {
    CachedFile file(lane_.loop(), lane_.meter(), shard.path, shard.bytes);
    co_await file.open(CachedFile::Access::read);
    for (uint64_t at = 0; at < shard.bytes && !ready_; at += server_.request_bytes) {
      const uint64_t length = std::min(server_.request_bytes, shard.bytes - at);
      const uint64_t counted = counts ? Share{0, length}.part(rank_, server_.ranks).count : 0;
      co_await file.read(at, length, counted, sink);
      time_.bytes += counted;
    }
    co_await file.close();
  }

  Task<void> map_parts(const Shard& shard, Sink* sink) {
    std::vector<Stripes> parts;
    parts.reserve(shard.tensors.size());
    for (const Tensor& tensor : shard.tensors) parts.push_back(part_of(tensor, rank_, server_.ranks));
    CachedFile file(lane_.loop(), lane_.meter(), shard.path, shard.bytes);
    co_await file.open(CachedFile::Access::mapped);
    co_await file.touch(parts, sink);
    co_await file.close();
    for (const Stripes& part : parts) time_.bytes += part.counted ? part.bytes() : 0;
  }

  Lane& lane_;
  const Server& server_;
  std::span<const Shard> shards_;
  uint64_t rank_;
  checkpoint::ProcessTime& time_;
  uint64_t next_prefetched_;
  bool ready_ = false;
};

}  // namespace

Task<void> load_rank(Lane& lane, const Server& server, std::span<const Shard> shards, uint64_t rank,
                     checkpoint::ProcessTime& time) {
  RankLoad load(lane, server, shards, rank, time);
  TaskGroup threads(lane.loop());
  for (uint64_t i = 0; server.strategy == Strategy::prefetch && i < kPrefetchThreads; ++i)
    threads.spawn(load.prefetch());
  threads.spawn(load.load());
  co_await threads.join();
}

}  // namespace stoker::modelload
