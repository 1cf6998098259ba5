// The io workload on the virtual clock, where every figure can be worked out.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "engine/async/open_loop.h"
#include "engine/base/units.h"
#include "reporting/metrics/load_curve.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"
#include "workloads/io/block_content.h"

namespace stoker::io {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using Operation = ModelledOperation;

Execution run_io(const std::string& flags, StoreModel model = {.read_time = 1ms}, int cores = 1) {
  return simulate("whatif io run --size=64MiB " + flags, std::move(model), cores);
}

/// A queue before `count` servers, each of which takes `service()` for a request.
StoreModel servers(size_t count, const std::function<Duration()>& service) {
  return {.observer = [free_at = std::vector<TimePoint>(count), service](const Operation& operation) mutable {
    if (operation.bytes == 0) return Duration{};
    TimePoint& first = *std::ranges::min_element(free_at);
    first = std::max(first, operation.at) + service();
    return first - operation.at;
  }};
}

StoreModel steady_servers(size_t count) {
  return servers(count, [] { return Duration(1ms); });
}

TEST(IoAtADepth, FollowsLittlesLawOnAnyNumberOfLanes) {
  for (const int cores : {1, 3}) {
    const Json metrics =
        run_io("--depth=8 --threads=3 --duration=0.2", {.read_time = 1ms}, cores).result.metrics;
    EXPECT_DOUBLE_EQ(number_at(metrics, "iops"), 8000);
    EXPECT_EQ(metrics["read_bytes"], 1600 * 4096);
    EXPECT_EQ(metrics["write_bytes"], 0);
    EXPECT_EQ(metrics["data_bytes"], 64 * kMiB);
    EXPECT_DOUBLE_EQ(number_at(metrics, "latency_s.read.max"), 0.001);
  }
}

TEST(IoAtADepth, TimesAWriteUntilItIsDurableOnlyWithSync) {
  const StoreModel model{.write_time = 1ms, .sync_time = 4ms};
  const std::string writes = "--read-percent=0 --depth=1 --duration=0.1";
  EXPECT_DOUBLE_EQ(number_at(run_io(writes, model).result.metrics, "latency_s.write.max"), 0.001);
  const Json synced = run_io(writes + " --sync", model).result.metrics;
  EXPECT_DOUBLE_EQ(number_at(synced, "latency_s.write.max"), 0.005);
  EXPECT_DOUBLE_EQ(number_at(synced, "latency_s.flush.max"), 0.004);
  EXPECT_DOUBLE_EQ(number_at(synced, "flushes_per_s"), 200);
}

TEST(IoAtADepth, CountsAChainAsOneRequest) {
  const Json metrics = run_io("--chain=30 --depth=2 --duration=0.3").result.metrics;
  EXPECT_DOUBLE_EQ(number_at(metrics, "latency_s.read.max"), 0.030);
  EXPECT_EQ(metrics["latency_s"]["read"]["count"], 20);
  EXPECT_EQ(metrics["read_bytes"], 20 * 30 * 4096);
}

TEST(IoAtADepth, TimesOpensApart) {
  const Json metrics =
      run_io("--file-size=4KiB --depth=4 --duration=0.1", {.open_time = 3ms, .read_time = 1ms})
          .result.metrics;
  EXPECT_DOUBLE_EQ(number_at(metrics, "opens_per_s"), 1000);
  EXPECT_DOUBLE_EQ(number_at(metrics, "latency_s.open.max"), 0.003);
  EXPECT_DOUBLE_EQ(number_at(metrics, "latency_s.read.max"), 0.004);
}

TEST(IoBlocks, AreAlignedAndWithinTheDataWhateverItsShape) {
  Random random(21);
  for (int trial = 0; trial < 12; ++trial) {
    const uint64_t block = (1 + random.below(64)) * 4096;
    const uint64_t size = block + random.below(40 * block);
    const bool sequential = trial % 2 == 0;
    std::map<std::pair<std::string, uint64_t>, int> visits;
    const auto note = [&](const Operation& operation) {
      if (operation.bytes > 0) ++visits[{std::string(operation.path), operation.offset}];
      EXPECT_EQ(operation.offset % block, 0);
      return Duration(1ms);
    };
    const uint64_t blocks = size / block;
    simulate("whatif io run --depth=1 --read-percent=50 --size=" + std::to_string(size) +
                 " --block-size=" + std::to_string(block) + " --duration=" + std::to_string(12 * blocks) +
                 "ms" + (sequential ? " --pattern=sequential" : ""),
             {.observer = note});
    EXPECT_EQ(visits.size(), blocks);
    for (const auto& [place, count] : visits) {
      EXPECT_LE(place.second + block, size);
      EXPECT_TRUE(!sequential || count == 12);
    }
  }
}

/// The mean wait before a server whose mean service is 1 ms, by Pollaczek and Khinchine.
double wait_by_formula_s(double load, bool exponential) {
  return 0.001 * load / (1 - load) / (exponential ? 1 : 2);
}

struct Queue {
  bool exponential = false;
  double load = 0;
  uint64_t requests = 0;  ///< a busier queue takes longer to show its mean

  Duration service(Random& random) const {
    return exponential ? from_seconds(random.exponential(0.001)) : 1ms;
  }
  double span_s() const { return static_cast<double>(requests) / (1000 * load); }
};

class IoQueue : public testing::TestWithParam<Queue> {};

/// A million requests through a whole run would take too long unoptimised. So the arrivals are held to the
/// formula here, and the next test shows that a run reports exactly the waits of its arrivals.
TEST_P(IoQueue, ArrivalsWaitAsTheFormulaSays) {
  const Queue queue = GetParam();
  Random random(7);
  double waited_s = 0;
  double free_at_s = 0;
  for (PoissonTimes times(queue.requests, from_seconds(queue.span_s()), 1); times.left() > 0;
       times.advance()) {
    const double due_s = to_seconds(times.next());
    waited_s += std::max(free_at_s - due_s, 0.0);
    free_at_s = std::max(free_at_s, due_s) + (queue.exponential ? random.exponential(0.001) : 0.001);
  }
  const double expected_s = wait_by_formula_s(queue.load, queue.exponential);
  EXPECT_NEAR(waited_s / static_cast<double>(queue.requests), expected_s, 0.05 * expected_s);
}

TEST_P(IoQueue, ARunReportsThoseWaitsWhereverTheyAreSpent) {
  const Queue queue = GetParam();
  const auto sum_s = [&](int depth, double& in_store_s) {
    Random random(7);
    const StoreModel server = servers(1, [&] { return queue.service(random); });
    const auto observer = [&](const Operation& operation) {
      const Duration delay = server.observer(operation);
      in_store_s += to_seconds(delay);
      return delay;
    };
    const std::string flags = fmt::format("--rate={} --duration=1 --max-depth={}", 1000 * queue.load, depth);
    return run_io(flags, {.observer = observer}).evidence.latency("read").total_s();
  };
  double in_store_s = 0;
  const double total_s = sum_s(128, in_store_s);
  EXPECT_NEAR(total_s, in_store_s, 1e-9);
  // With one in flight the queue is in the client, and latency still counts from when a request was due.
  EXPECT_NEAR(sum_s(1, in_store_s), total_s, 0.02 * total_s);
}

INSTANTIATE_TEST_SUITE_P(MD1AndMM1, IoQueue,
                         testing::Values(Queue{false, 0.5, 100'000}, Queue{false, 0.7, 200'000},
                                         Queue{false, 0.9, 1'000'000}, Queue{true, 0.5, 100'000},
                                         Queue{true, 0.7, 200'000}, Queue{true, 0.9, 1'000'000}));

TEST(IoAtARate, OffersThatRateOfReadsWritesAndAMixture) {
  for (const int reads : {100, 0, 70}) {
    const Json metrics =
        run_io("--rate=1000 --duration=3 --threads=3 --read-percent=" + std::to_string(reads),
               {.read_time = 1ms, .write_time = 2ms}, 3)
            .result.metrics;
    EXPECT_DOUBLE_EQ(number_at(metrics, "arrivals.offered_per_s"), 1000);
    EXPECT_NEAR(number_at(metrics, "iops"), 1000, 1);
    EXPECT_NEAR(number_at(metrics, "read_iops"), 10 * reads, 25);
    EXPECT_EQ(metrics["arrivals"]["send_delay_s"]["max"], 0);
  }
}

TEST(IoAtARate, BoundsAndCountsTheBacklogAboveTheLimit) {
  const Result result = run_io("--rate=4000 --duration=1 --max-depth=2").result;
  EXPECT_EQ(result.verdict, Verdict::fail);
  EXPECT_TRUE(has_finding(result.findings, "rate_not_met"));
  EXPECT_FALSE(has_finding(result.findings, "client_behind"));
  EXPECT_NEAR(number_at(result.metrics, "iops"), 2000, 10);
  EXPECT_NEAR(number_at(result.metrics, "duration_s"), 1.02, 0.002);
  EXPECT_NEAR(number_at(result.metrics, "arrivals.unsent"), 4000 - 2040, 10);
  // The last that was sent had been due since half time.
  EXPECT_NEAR(number_at(result.metrics, "latency_s.read.max"), 0.51, 0.03);
}

TEST(IoSearch, FindsTheMostIopsAndTheCurveBelowIt) {
  const Result result =
      simulate("whatif io search --size=64MiB --probe-time=0.4 --max-depth=64 --max-p99=3ms",
               steady_servers(1))
          .result;
  const Json& metrics = result.metrics;
  EXPECT_NEAR(number_at(metrics, "max_iops"), 1000, 1);
  EXPECT_EQ(metrics["limited_by"], "iops");
  EXPECT_DOUBLE_EQ(number_at(metrics, "latency_s.unloaded.p50"), 0.001);
  const load_curve::Curve curve = load_curve::curve_in(result).value_or(load_curve::Curve());
  ASSERT_EQ(curve.points.size(), 11);
  for (size_t i = 0; i < 11; ++i) {
    EXPECT_EQ(curve.points[i].load_percent, 10 * (i + 1));
    if (i < 9) {
      EXPECT_NEAR(number_at(metrics["curve"][i], "iops"), 100.0 * (i + 1), 2.0 * (i + 1));
    }
  }
  EXPECT_FALSE(curve.points[10].kept_up);
  EXPECT_GT(curve.points[8].latency(Percentile::p99),
            3 * curve.points[0].latency(Percentile::p99).value_or(1));
  EXPECT_NEAR(curve.knee_per_s.value_or(0), 550, 250);
  // An M/D/1 queue's P99 is three services at a third of its load.
  EXPECT_NEAR(number_at(metrics, "most_within_p99_per_s"), 350, 120);
}

TEST(IoSearch, AMostThatLaterLoadsExceedIsALowerBound) {
  // The storage is twice as slow for the 500 requests that find the most, and then gets over it.
  int served = 0;
  const auto service = [&served] { return Duration(++served <= 500 ? 2ms : 1ms); };
  const Result result =
      simulate("whatif io search --size=64MiB --probe-time=0.4 --max-depth=16", servers(1, service)).result;
  EXPECT_LT(number_at(result.metrics, "max_iops"), 600);
  EXPECT_EQ(result.metrics["limited_by"], "unsteady");
  EXPECT_TRUE(has_finding(result.findings, "limit_not_reached"));
}

TEST(IoPlan, TakesAPercentWithItsSign) {
  EXPECT_EQ(run_io("--read-percent=70% --duration=1ms").result.settings["read_percent"], 70);
}

TEST(IoSearch, SaysWhenItRanOutOfDepthOrNoLoadHolds) {
  const Result result =
      simulate("whatif io search --size=64MiB --probe-time=0.05 --max-depth=4 --max-p99=0.5ms",
               {.read_time = 1ms})
          .result;
  EXPECT_TRUE(has_finding(result.findings, "limit_not_reached"));
  EXPECT_EQ(result.metrics["most_within_p99_per_s"], 0);
  EXPECT_EQ(result.verdict, Verdict::fail);
}

TEST(IoPlan, RefusesWhatCannotBeMeant) {
  const std::map<std::string, std::string> cases = {{"run --rate=100 --depth=4", "--depth"},
                                                    {"run --block-size=4KB", "direct I/O"},
                                                    {"run --block-size=2GiB", "--block-size"},
                                                    {"run --block-size=128MiB", "larger than the data"},
                                                    {"run --read-percent=101", "--read-percent"},
                                                    {"run --max-depth=4", "--depth"},
                                                    {"run --rate=0.01 --duration=1", "no request"},
                                                    {"run --buffered --o-direct", "--o-direct"},
                                                    {"run --verify --read-percent=50", "only reads"},
                                                    {"search --depth=4", "--max-depth"},
                                                    {"search --rate=4", "search chooses"}};
  for (const auto& [words, expected] : cases) {
    const std::string line = "whatif io " + words + " --size=64MiB";
    EXPECT_THAT(refusal_of([&] { simulate(line); }), HasSubstr(expected)) << words;
  }
}

TEST(IoPlan, HashesTheSizeAndTheLoadButNotTheLength) {
  const auto hash = [](const std::string& flags) {
    return simulate("whatif io run --depth=1 " + flags).result.settings_hash;
  };
  const std::string base = hash("--size=64MiB --duration=1ms");
  EXPECT_EQ(base, hash("--size=64MiB --duration=2ms --sync"));
  EXPECT_NE(base, hash("--size=128MiB --duration=1ms"));
  EXPECT_NE(base, hash("--size=64MiB --duration=1ms --pattern=sequential"));
}

TEST(IoContent, TellsEachSectorsGenerationAndPlaceHoweverItIsCut) {
  const FileContent content{.seed = 5, .bytes = 16 * kKiB, .turns = 1};
  std::vector<std::byte> whole(content.bytes);
  content.fill(9, 0, whole);
  std::vector<std::byte> pieces(content.bytes);
  Random random(3);
  for (uint64_t at = 0, length = 0; at < content.bytes; at += length) {
    length = std::min(1 + random.below(40), content.bytes - at);
    content.fill(9, at, std::span(pieces).subspan(at, length));
  }
  EXPECT_EQ(pieces, whole);
  for (uint64_t at = 0; at < content.bytes; at += kSectorBytes) {
    const auto sector = std::span(whole).subspan(at, kSectorBytes);
    EXPECT_EQ(content.generation_of(at, sector), at < 4 * kKiB || at >= 12 * kKiB ? 0 : 9);
    EXPECT_FALSE(content.generation_of(at ^ kSectorBytes, sector));
    EXPECT_FALSE(
        (FileContent{.seed = scramble(5), .bytes = content.bytes, .turns = 1}.generation_of(at, sector)));
    sector.back() ^= std::byte{1};
    EXPECT_FALSE(content.generation_of(at, sector));
  }
}

}  // namespace
}  // namespace stoker::io
