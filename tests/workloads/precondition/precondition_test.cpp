#include <cmath>

#include "engine/base/units.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"
#include "workloads/precondition/ballast.h"

namespace stoker::precondition {
namespace {

const std::string kRun = "whatif precondition run --size=16MiB --writers=1 --round-time=1 --passes=1";

/// A drive whose writes of 1 MiB take 10 ms when it is fresh, and slow down until they take `worn_ms`.
StoreModel wearing_drive(double worn_ms) {
  return {.observer = [worn_ms](const ModelledOperation& operation) {
    if (operation.kind != ModelledOperation::Kind::write) return Duration();
    const double ms = std::min(10 * std::pow(1.1, to_seconds(operation.at.time_since_epoch())), worn_ms);
    return from_seconds(ms / 1000 * static_cast<double>(operation.bytes) / kMiB);
  }};
}

TEST(Precondition, RewritesUntilTheRateStopsFalling) {
  const Result result = simulate(kRun, wearing_drive(40)).result;
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_EQ(result.metrics["filled_bytes"], 16 * kMiB);
  EXPECT_NEAR(number_at(result.metrics, "fill_bytes_per_s") / kMiB, 100, 3);
  EXPECT_NEAR(number_at(result.metrics, "write_bytes_per_s") / kMiB, 25, 1);
}

TEST(Precondition, FailsIfTheTimeEndsFirst) {
  const Result result = simulate(kRun + " --max-time=8", wearing_drive(1000)).result;
  EXPECT_EQ(result.verdict, Verdict::fail);
  EXPECT_TRUE(has_finding(result.findings, "not_steady"));
}

TEST(Precondition, SteadyMeansNeitherATrendNorASwing) {
  EXPECT_TRUE(is_steady({900, 100, 104, 97, 102, 99}, 0.1));
  EXPECT_FALSE(is_steady({100, 100, 100, 100}, 0.1));
  EXPECT_FALSE(is_steady({108, 104, 100, 96, 92}, 0.1));
  EXPECT_FALSE(is_steady({100, 100, 70, 100, 100}, 0.1));
}

TEST(Precondition, FillsEachFileSystemToTheLevelCountingWhatIsThere) {
  using testing::ElementsAre;
  EXPECT_THAT(bytes_to_reach(0.75, {{1000, 1000}, {1000, 600}, {1000, 100}}, 0), ElementsAre(750, 350, 0));
  EXPECT_THAT(bytes_to_reach(0.75, {{1000, 650, 2}, {1000, 650, 2}}, 0), ElementsAre(200, 200));
  EXPECT_THAT(bytes_to_reach(0.75, {{1000, 650, 4}}, 0), ElementsAre(100)) << "three are other hosts'";
  EXPECT_THAT(bytes_to_reach(0.75, {{1000, 250}}, 500), ElementsAre(500));
}

}  // namespace
}  // namespace stoker::precondition
