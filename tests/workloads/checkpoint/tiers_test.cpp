// The two what-if workloads: model loads and scratch.
#include <set>

#include "engine/base/random.h"
#include "engine/base/units.h"
#include "reporting/metrics/rate_drop.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;

TEST(ModelLoad, Of250GigabytesAt7ASecondTakes36Seconds) {
  const Json metrics = simulate(
                           "whatif modelload llama3-70b-fp16 run --data-dir=/m --model-size=250GB "
                           "--repeats=1 --num-processes=3 "
                           "--params=load.request_size=1GiB",
                           {.bytes_per_s = 7e9})
                           .result.metrics;
  EXPECT_NEAR(number_at(metrics, "ready_s"), 250 / 7.0, 1e-3);
  EXPECT_EQ(number_at(metrics, "read_bytes"), 250e9);
}

TEST(ModelLoad, IsFourTimesAsFastWithFourReadersWhenLatencyRules) {
  const std::string words =
      "whatif modelload llama3-8b-fp16 run --data-dir=/m --model-size=1GiB --num-processes=";
  EXPECT_NEAR(number_at(simulate(words + "1", {.read_time = 10ms}).result.metrics, "ready_s"), 0.64, 1e-9);
  EXPECT_NEAR(number_at(simulate(words + "4", {.read_time = 10ms}).result.metrics, "ready_s"), 0.16, 1e-9);
}

TEST(ModelLoad, OfAChosenSizeDoesNotTakeTheDefaultModelsNameOrFolder) {
  const Plan plan =
      plan_request(request_of("whatif modelload run --data-dir=/m --model-size=1GB"), simulated()).plan;
  EXPECT_EQ(plan.model, "custom");
  EXPECT_EQ(plan.folders.at(0).at(0), "/m/custom");
}

const std::string kScratchRun =
    "whatif scratch mixed run --data-dir=/s --duration=60 --working-set=16MiB --num-processes=2 "
    "--params=scratch.file_size=1MiB ";

TEST(Scratch, KeepsItsMixWithinItsWorkingSetAndFindsNoDropInASteadyDrive) {
  std::set<std::string> written;
  const auto observer = [&](const ModelledOperation& operation) {
    if (operation.kind == ModelledOperation::Kind::create) written.emplace(operation.path);
    if (operation.kind == ModelledOperation::Kind::open) {
      EXPECT_TRUE(written.contains(std::string(operation.path)));
    }
    return Duration{};
  };
  const Json metrics = simulate(kScratchRun + "--read-percent=75 --drive-capacity=1TiB",
                                {.read_time = 50ms, .write_time = 50ms, .observer = observer})
                           .result.metrics;
  EXPECT_EQ(written.size(), 16);
  EXPECT_NEAR(number_at(metrics, "read_bytes_per_s") / kMiB, 30, 0.1);
  EXPECT_NEAR(number_at(metrics, "write_bytes_per_s") / kMiB, 10, 0.1);
  EXPECT_NEAR(number_at(metrics, "endurance.drive_writes_per_day"), 10.0 * 86400 / (1024 * 1024), 0.01);
  EXPECT_TRUE(metrics["drop"].is_null());
}

TEST(Scratch, FindsWhereTheWriteCacheRunsOut) {
  uint64_t writes = 0;
  const auto full_after_800_mib = [&writes](const ModelledOperation& operation) -> Duration {
    return operation.kind == ModelledOperation::Kind::write && ++writes > 800 ? 150ms : 0ms;
  };
  const Result result =
      simulate(kScratchRun + "--read-percent=0", {.write_time = 50ms, .observer = full_after_800_mib}).result;
  EXPECT_NEAR(number_at(result.metrics, "drop.at_s"), 20, 1);
  EXPECT_NEAR(number_at(result.metrics, "drop.written_bytes") / kMiB, 800, 10);
  EXPECT_NEAR(number_at(result.metrics, "drop.before.write_bytes_per_s") / kMiB, 40, 1);
  EXPECT_NEAR(number_at(result.metrics, "sustained_write_bytes_per_s") / kMiB, 10, 0.2);
  EXPECT_TRUE(has_finding(result.findings, "rate_drop"));
}

TEST(RateDrop, IsFoundInNoiseButNeitherNoiseNorAPassingStallIsOne) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    std::vector<double> rates(120);
    for (double& rate : rates) rate = random.normal(14, 1.5);
    EXPECT_FALSE(find_rate_drop(rates)) << seed;

    const size_t at = 10 + random.below(80);
    std::vector<double> stalled = rates;
    std::fill_n(stalled.begin() + at, 8, 0);
    EXPECT_FALSE(find_rate_drop(stalled)) << seed;

    for (size_t i = at; i < rates.size(); ++i) rates[i] *= 4.0 / 14;
    EXPECT_NEAR(find_rate_drop(rates).value_or(0), at, 1) << seed;
  }
}

TEST(Tiers, AreRefusedOutsideWhatIf) {
  for (const char* words : {"closed scratch mixed datasize", "open modelload llama3-8b-fp16 datasize"}) {
    EXPECT_THAT(refusal_of([&] { plan_request(request_of(words), simulated()); }),
                testing::HasSubstr("whatif"));
  }
}

}  // namespace
}  // namespace stoker
