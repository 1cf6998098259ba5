// Training on several hosts, each on a thread with a virtual clock.
#include <algorithm>
#include <mutex>
#include <set>

#include "engine/cluster/thread_cluster.h"
#include "reporting/metrics/describe.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Result train_on_hosts(int hosts, const std::string& flags, const std::function<StoreModel(int)>& store_of) {
  Result result;
  run_on_thread_cluster(hosts, [&](Cluster& cluster) {
    Environment environment = simulated(store_of(cluster.rank()));
    environment.host->name = "host" + std::to_string(cluster.rank());
    environment.cluster = &cluster;
    const Request request = request_of("whatif training unet3d run --params=train.epochs=1 " + flags);
    const Execution execution = execute(request, environment);
    if (cluster.rank() == 0) result = execution.result;
  });
  return result;
}

struct Opened {
  std::multiset<std::string> paths;
  Json read_bytes;
};

Opened files_opened(int hosts, const std::string& flags) {
  Opened opened;
  std::mutex mutex;
  const auto observer = [&](const ModelledOperation& operation) {
    const std::lock_guard lock(mutex);
    if (operation.kind == ModelledOperation::Kind::open) opened.paths.emplace(operation.path);
    return Duration{};
  };
  opened.read_bytes = train_on_hosts(hosts, flags, [&](int) {
                        return StoreModel{.observer = observer};
                      }).metrics["read_bytes"];
  return opened;
}

TEST(TrainingRanks, OneTwoAndThreeOpenTheSameFilesThoughSomeAreLeftOver) {
  const std::string flags = "--data-dir=/a,/b --num-accelerators=5 --params=dataset.num_files_train=200";
  const Opened alone = files_opened(1, flags);
  ASSERT_EQ(alone.paths.size(), 5 * 5 * 7);
  for (const int hosts : {2, 3}) {
    const Opened spread = files_opened(hosts, flags);
    EXPECT_EQ(spread.paths, alone.paths);
    EXPECT_EQ(spread.read_bytes, alone.read_bytes);
  }
}

TEST(TrainingRanks, ShardsAreReadOnceEachByTheirOwnHost) {
  const Opened opened =
      files_opened(2, "--data-dir=/local/{host} --num-accelerators=4 --params=dataset.num_files_train=56");
  EXPECT_EQ(std::set(opened.paths.begin(), opened.paths.end()).size(), 56);
  const auto on_first = [](const std::string& path) { return path.starts_with("/local/host0/"); };
  EXPECT_EQ(std::ranges::count_if(opened.paths, on_first), 28);
}

TEST(TrainingRanks, OneSlowHostHoldsEveryAcceleratorToItsPace) {
  // Its step is 10 opens of 30 ms and 100 ms of compute; the others' would be 10 of 1 ms.
  const Result result = train_on_hosts(
      3,
      "--data-dir=/data --num-accelerators=6 --params=dataset.num_files_train=1200 "
      "--params=reader.read_threads=0 --params=reader.batch_size=10 --params=train.computation_time=0.1",
      [](int rank) { return StoreModel{.open_time = rank == 1 ? 30ms : 1ms}; });
  // Of 20 steps the first is left out, but for the 290 ms that the fast four then wait at the barrier.
  const double slow_s = 19 * 0.4;
  const double fast_s = slow_s + 0.29;
  EXPECT_NEAR(number_at(result.metrics, "au_percent"), 100 * (2 * 1.9 / slow_s + 4 * 1.9 / fast_s) / 6, 1e-6);
  EXPECT_NEAR(number_at(result.metrics, "time_percent.barrier_wait"),
              100 * (4 * 20 * 0.29) / (2 * slow_s + 4 * fast_s), 1e-6);
  const auto straggler = std::ranges::find(result.findings, "straggler", &Finding::id);
  ASSERT_NE(straggler, result.findings.end());
  EXPECT_THAT(straggler->message, HasSubstr("host1 (rank 1)"));
  // Histograms merge: a third of the reads were the slow ones.
  EXPECT_NEAR(number_at(result.metrics, "latency_s.sample_read.p50"), 0.001, 0.00002);
  EXPECT_NEAR(number_at(result.metrics, "latency_s.sample_read.p95"), 0.030, 0.0006);
}

TEST(TrainingRanks, FourThousandAcceleratorsOn128HostsRunAndReport) {
  const Result result =
      train_on_hosts(128, "--data-dir=/data --num-accelerators=4096 --params=train.total_training_steps=3",
                     [](int) { return StoreModel{.open_time = 1ms}; });
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_EQ(result.hosts.size(), 128);
  EXPECT_EQ(number_at(result.metrics, "latency_s.sample_read.count"), 4096 * 3 * 7);
  EXPECT_NEAR(number_at(result.metrics, "samples_per_s"), 4096 * 7 / 0.162, 1e-3);
  EXPECT_THAT(describe_result(result), HasSubstr("and 112 more"));
}

}  // namespace
}  // namespace stoker
