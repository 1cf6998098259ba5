#include "engine/base/units.h"
#include "tests/support/long_runs.h"
#include "tests/support/support.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;

class ADayLongRun : public testing::TestWithParam<std::string> {};

TEST_P(ADayLongRun, SavesNoMoreThanAQuarterOfADay) {
  const Execution quarter = simulate_for(GetParam(), 6h, 5s);
  const Execution day = simulate_for(GetParam(), 24h, 5s);
  ASSERT_NE(day.result.verdict, Verdict::error);
  EXPECT_GE(day.evidence.run.elapsed_s, 24 * 3600);
  const auto saved_bytes = [](const Execution& run) {
    return dump_json(run.evidence, -1).size() + dump_json(run.result, -1).size();
  };
  // The day's intervals are wider, so each holds more distinct latencies.
  EXPECT_LT(saved_bytes(day), 2 * saved_bytes(quarter));
  EXPECT_LT(saved_bytes(day), 4 * kMiB);
}

INSTANTIATE_TEST_SUITE_P(EachWorkload, ADayLongRun, testing::ValuesIn(workloads_of_any_length()),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace stoker
