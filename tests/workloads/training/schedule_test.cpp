// What storage sees of an epoch: which files, when, and how many at once.
#include <fmt/core.h>
#include <rapidcheck.h>

#include <map>
#include <mutex>
#include <set>

#include "engine/cluster/thread_cluster.h"
#include "tests/workloads/training/epochs.h"

namespace stoker::training {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::Pair;

struct SeenOpens {
  std::vector<int> files;        ///< in the order of their opens
  std::map<int64_t, int> by_ms;  ///< how many began in each millisecond
  int peak = 0;
  Execution run;

  std::set<int> distinct() const { return {files.begin(), files.end()}; }
};

SeenOpens opens_of(const std::string& words, Duration open_time, int lanes = 1) {
  SeenOpens seen;
  int open = 0;
  const auto observer = [&](const ModelledOperation& operation) {
    if (operation.kind == ModelledOperation::Kind::close) --open;
    if (operation.kind == ModelledOperation::Kind::open) {
      seen.peak = std::max(seen.peak, ++open);
      seen.files.push_back(file_number(operation.path));
      ++seen.by_ms[operation.at.time_since_epoch() / 1ms];
    }
    return Duration{};
  };
  seen.run = simulate(words, {.open_time = open_time, .observer = observer}, lanes);
  return seen;
}

int opens_before(const SeenOpens& seen, int64_t ms) {
  int count = 0;
  for (const auto& [at, opens] : seen.by_ms) count += at < ms ? opens : 0;
  return count;
}

TEST(EpochSchedule, ReadsWholeBatchesOfDistinctFilesWithTheReferencesConcurrency) {
  EXPECT_TRUE(rc::check([](bool window) {
    const int accelerators = *rc::gen::inRange(1, 4);
    const int readers = *rc::gen::inRange(0, 4);
    const int steps = *rc::gen::inRange(3, 6);
    const int batch = *rc::gen::inRange(1, 5);
    const int spare = *rc::gen::inRange(0, accelerators * batch);
    const std::string keys = fmt::format(
        "dataset.num_files_train={} reader.batch_size={} reader.read_threads={} reader.prefetch_size={} {}",
        accelerators * steps * batch + spare, batch, readers, *rc::gen::inRange(0, 9),
        window ? "--o-direct storage.storage_options.prefetch_window=1" : "");
    const SeenOpens seen = opens_of(toy_epoch(accelerators, steps, keys), 1s, *rc::gen::inRange(1, 3));
    RC_ASSERT(static_cast<int>(seen.files.size()) == accelerators * steps * batch);
    RC_ASSERT(seen.distinct().size() == seen.files.size());
    RC_ASSERT(*seen.distinct().rbegin() < accelerators * steps * batch + spare);
    RC_ASSERT(seen.peak == accelerators * std::max(readers, 1));
    RC_ASSERT(seen.run.result.needs.in_flight == static_cast<uint64_t>(seen.peak));
  }));
}

TEST(EpochSchedule, IsShuffledAfreshEachEpochAndRepeatable) {
  const std::string words = toy_epoch(1, 5, "reader.read_threads=0 train.epochs=2");
  const std::vector<int> files = opens_of(words, 1ms).files;
  ASSERT_EQ(files.size(), 100);
  const std::vector<int> first(files.begin(), files.begin() + 50);
  const std::vector<int> second(files.begin() + 50, files.end());
  EXPECT_FALSE(std::ranges::is_sorted(first));
  EXPECT_NE(first, second);
  EXPECT_THAT(first, testing::UnorderedElementsAreArray(second));
  EXPECT_EQ(opens_of(words, 1ms).files, files);
  EXPECT_NE(opens_of(words + " --params=train.seed=7", 1ms).files, files);
}

TEST(EpochSchedule, IsTheSameWorkOnAnyNumberOfLanesAndRanks) {
  const std::string words = toy_epoch(5, 4, "dataset.num_files_train=231 reader.read_threads=2");
  const SeenOpens alone = opens_of(words, 30ms);
  EXPECT_EQ(opens_of(words, 30ms, 3).distinct(), alone.distinct());

  std::mutex mutex;
  std::vector<int> files;
  const auto observer = [&](const ModelledOperation& operation) {
    const std::lock_guard lock(mutex);
    if (operation.kind == ModelledOperation::Kind::open) files.push_back(file_number(operation.path));
    return Duration{};
  };
  run_on_thread_cluster(2, [&](Cluster& cluster) {
    Environment environment = simulated({.open_time = 30ms, .observer = observer});
    environment.cluster = &cluster;
    const Json metrics = execute(request_of(words), environment).result.metrics;
    if (cluster.rank() > 0) return;
    EXPECT_NEAR(number_at(metrics, "au_percent"), number_at(alone.run.result.metrics, "au_percent"), 1e-9);
  });
  EXPECT_THAT(files, testing::UnorderedElementsAreArray(alone.files));
}

TEST(BatchLoading, DealsReadersTimesTheFactorAheadAndOneMoreForEachDelivery) {
  // By 50 ms, instant storage has served all that was dealt, and one batch was delivered.
  const auto batches_read = [](int readers, int prefetch) {
    const std::string keys = fmt::format("reader.read_threads={} reader.prefetch_size={}", readers, prefetch);
    return opens_before(opens_of(toy_epoch(1, 12, keys), 1us), 50) / 10;
  };
  EXPECT_EQ(batches_read(4, 2), 4 + 1);
  EXPECT_EQ(batches_read(4, 5), 8 + 1);
  EXPECT_EQ(batches_read(4, 0), 8 + 1);
  EXPECT_EQ(batches_read(1, 2), 2 + 1);
  EXPECT_EQ(batches_read(0, 2), 1);
}

TEST(BatchLoading, StaysForTheReadersOwnDirectFlag) {
  const SeenOpens seen = opens_of(toy_epoch(2, 8, "reader.read_threads=4 reader.odirect=true"), 1ms);
  EXPECT_EQ(seen.peak, 8);
  EXPECT_TRUE(seen.run.evidence.plan.direct);
}

TEST(WindowLoading, Has64InFlightForEachReader) {
  EXPECT_EQ(opens_of(toy_epoch(2, 30, "reader.read_threads=2 --o-direct"), 1s).peak, 2 * 2 * 64);
}

TEST(WindowLoading, StaggersReadersAndBeginsAWindowAsTheLastIsHandedOut) {
  // Each reader fetches two windows of 40 at once, the second reader a step later. A reader is asked two
  // batches ahead, so it starts on its second window as its third batch is delivered, in steps 5 and 6.
  const std::string keys = "reader.read_threads=2 storage.storage_options.prefetch_window=40 --o-direct";
  EXPECT_THAT(
      opens_of(toy_epoch(1, 24, keys), 10ms).by_ms,
      ElementsAre(Pair(0, 40), Pair(10, 40), Pair(100, 40), Pair(110, 40), Pair(410, 40), Pair(510, 40)));
}

TEST(EpochFaults, AFailureAtAnyOperationEndsTheRunWithoutAFigure) {
  for (const char* loader : {"", " --o-direct"}) {
    for (uint64_t nth = 1; nth <= 3 * 80; nth += 17) {
      const std::string words = toy_epoch(2, 2, "reader.read_threads=2 train.epochs=2") + loader;
      const Result result = simulate(words, {.open_time = 1ms, .fail_at = nth}, 2).result;
      ASSERT_EQ(result.verdict, Verdict::error) << nth;
      EXPECT_THAT(finding_text(result, "error"), testing::HasSubstr("/d/retinanet/train/img_"));
      EXPECT_FALSE(result.metrics.contains("au_percent"));
    }
  }
}

TEST(EpochFaults, AStallIsReportedAndOneTooLongEndsTheRun) {
  const auto freeze = [](const ModelledOperation& operation) {
    const bool frozen = operation.kind == ModelledOperation::Kind::read && file_number(operation.path) == 35;
    return frozen ? Duration(10s) : Duration{};
  };
  const std::string words = toy_epoch(1, 5, "reader.read_threads=0");
  const Execution recovered = simulate(words, {.observer = freeze});
  EXPECT_DOUBLE_EQ(number_at(recovered.result.metrics, "longest_stall_s"), 10);
  EXPECT_THAT(finding_text(recovered.result, "stall"), testing::HasSubstr("10.0 s"));
  const Result ended = simulate(words + " --io-timeout=3", {.observer = freeze}).result;
  EXPECT_EQ(ended.verdict, Verdict::error);
  EXPECT_THAT(finding_text(ended, "error"), testing::HasSubstr("img_35_of_50.jpeg hung for more than 3"));
}

}  // namespace
}  // namespace stoker::training
