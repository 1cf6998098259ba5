#include "engine/base/yaml.h"
#include "reporting/submission/sweeps.h"
#include "tests/runner/suite/simulated_site.h"
#include "tests/support/memory_folder.h"
#include "tests/support/support.h"

namespace stoker::suite {
namespace {

Suite suite_sweeping(const TemporaryFolder& folder, const std::string& keys) {
  const std::string text =
      "storage_dir: data\nresults_dir: results\nworkloads:\n"
      "  - {workload: io, size: 1MiB, duration: 0.1, " +
      keys + "}";
  return read_suite(parse_yaml(text, "suite.yaml"), "depths", folder.path());
}

TEST(SweptEntry, GivesOneTableInNumericOrder) {
  const TemporaryFolder folder(memory_folder());
  SimulatedLauncher launcher;
  launcher.model = {.read_time = std::chrono::milliseconds(1)};
  const SuiteOutcome outcome = run_suite(suite_sweeping(folder, "sweep: {depth: [10, 2, 1]}"), {}, launcher);
  std::vector<Result> runs;
  for (const StepOutcome& step : outcome.steps) runs.push_back(step.result);
  const std::vector<Sweep> sweeps = sweeps_of(runs);
  ASSERT_EQ(sweeps.size(), 1);
  std::vector<double> iops;
  for (const SweepPoint& point : sweeps[0].points)
    iops.push_back(point.figure(sweeps[0].metrics.at(0)).value_or(0));
  EXPECT_THAT(iops, testing::Pointwise(testing::DoubleNear(1), {1000, 2000, 10'000}));
}

TEST(SweptEntry, IsRefusedWholeForOneBadValue) {
  const TemporaryFolder folder(memory_folder());
  SimulatedLauncher launcher;
  EXPECT_THAT(
      refusal_of([&] { run_suite(suite_sweeping(folder, "sweep: 'block_size=4KiB,5000'"), {}, launcher); }),
      testing::HasSubstr("suite.yaml:4"));
  EXPECT_FALSE(path_exists(folder / "results"));
  EXPECT_THAT(refusal_of([&] { suite_sweeping(folder, "run: {sweep: 'depth=1,2'}"); }),
              testing::HasSubstr("beside"));
}

}  // namespace
}  // namespace stoker::suite
