// Several ranks, each on a thread with a virtual clock.
#include <mutex>
#include <set>

#include "engine/cluster/thread_cluster.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"

namespace stoker::checkpoint {
namespace {

using namespace std::chrono_literals;

struct RanksOutcome {
  Json metrics;
  std::map<std::string, int> writers;  ///< the rank, by path
  std::map<std::string, int> readers;
};

/// Each rank has a link of 1 MB/s, but for `slow_rank`, whose link has half of that.
RanksOutcome run_on_ranks(int ranks, const std::string& words, int slow_rank = -1) {
  RanksOutcome outcome;
  std::mutex mutex;
  run_on_thread_cluster(ranks, [&](Cluster& cluster) {
    const auto observer = [&](const ModelledOperation& operation) {
      const std::lock_guard lock(mutex);
      const std::string path(operation.path);
      if (operation.kind == ModelledOperation::Kind::create) outcome.writers[path] = cluster.rank();
      if (operation.kind == ModelledOperation::Kind::open) outcome.readers[path] = cluster.rank();
      return Duration{};
    };
    Environment environment =
        simulated({.bytes_per_s = cluster.rank() == slow_rank ? 5e5 : 1e6, .observer = observer});
    environment.host->name = "host" + std::to_string(cluster.rank());
    environment.cluster = &cluster;
    const Execution execution = execute(request_of(words), environment);
    if (cluster.rank() == 0) outcome.metrics = execution.result.metrics;
  });
  return outcome;
}

std::set<std::string> paths_of(const std::map<std::string, int>& ranks) {
  std::set<std::string> paths;
  for (const auto& [path, rank] : ranks) paths.insert(path);
  return paths;
}

const std::string kTwoCheckpoints =
    "whatif checkpointing llama3-8b run --scale=0.0001 --num-checkpoints-write=2 --num-checkpoints-read=2 ";

TEST(CheckpointRanks, OneTwoAndThreeTouchTheSameFilesAndGiveTheSameTotals) {
  const RanksOutcome alone = run_on_ranks(1, kTwoCheckpoints + "--checkpoint-folder=/a,/b");
  ASSERT_EQ(alone.writers.size(), 32);
  for (const int ranks : {2, 3}) {
    const RanksOutcome spread = run_on_ranks(ranks, kTwoCheckpoints + "--checkpoint-folder=/a,/b");
    EXPECT_EQ(paths_of(spread.writers), paths_of(alone.writers));
    EXPECT_EQ(spread.readers, spread.writers);
    EXPECT_EQ(spread.metrics["write_bytes"], alone.metrics["write_bytes"]);
    EXPECT_EQ(spread.metrics["read_bytes"], alone.metrics["read_bytes"]);
  }
}

TEST(CheckpointRanks, GoAtThePaceOfTheSlowest) {
  const Json metrics = run_on_ranks(2, kTwoCheckpoints + "--checkpoint-folder=/c", 1).metrics;
  EXPECT_NEAR(number_at(metrics, "write_bytes_per_s"), 2 * 5e5, 10);
}

TEST(CheckpointRanks, WithRankShiftNoneReadsWhatItWrote) {
  const RanksOutcome outcome = run_on_ranks(3, kTwoCheckpoints + "--checkpoint-folder=/c --rank-shift");
  ASSERT_EQ(paths_of(outcome.readers), paths_of(outcome.writers));
  for (const auto& [path, rank] : outcome.readers) EXPECT_NE(rank, outcome.writers.at(path)) << path;
}

TEST(CheckpointRanks, KeepTheirOwnShardsInFoldersOfTheirOwn) {
  const RanksOutcome outcome = run_on_ranks(2, kTwoCheckpoints + "--checkpoint-folder=/{host}");
  ASSERT_EQ(outcome.writers.size(), 32);
  for (const auto& [path, rank] : outcome.writers) {
    EXPECT_THAT(path, testing::StartsWith("/host" + std::to_string(rank)));
  }
}

TEST(ModelLoadRanks, EachLoadAWholeCopy) {
  const RanksOutcome outcome =
      run_on_ranks(3, "whatif modelload run --data-dir=/m --model-size=2MB --repeats=1");
  EXPECT_NEAR(number_at(outcome.metrics, "ready_s"), 2, 1e-6);
  EXPECT_EQ(number_at(outcome.metrics, "read_bytes"), 6e6);
}

}  // namespace
}  // namespace stoker::checkpoint
