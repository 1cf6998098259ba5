// Load curves with known latencies, as compare and plan read them.
#include "reporting/compare/curves.h"

#include <gmock/gmock.h>

#include "reporting/catalog/submission_spec.h"
#include "reporting/compare/output.h"
#include "reporting/html/pages.h"
#include "tests/reporting/judging/made_runs.h"

namespace stoker::compare {
namespace {

using testing::HasSubstr;

/// The P50 rises from `idle_s` by 1 µs for each 1,000 IOPS, and the P99 is twice that.
Side side_with_curve(const std::string& name, double most_iops, double idle_s, double watts) {
  Result run = made_run(0, 0, name);
  run.run.workload = "io";
  run.run.action = Action::search;
  run.settings = {{"data_bytes", 1 << 30}, {"block_bytes", 4096}};
  run.metrics = {{"max_iops", most_iops}, {"load_unit", "IOPS"}, {"power", {{"mean_watts", watts}}}};
  for (int percent = 10; percent <= 110; percent += 10) {
    const double load = most_iops * percent / 100;
    const double median_s = percent > 90 ? 1 : idle_s + load * 1e-9;
    run.metrics["curve"].push_back({{"load_percent", percent},
                                    {"load", load},
                                    {"kept_up", percent <= 90},
                                    {"latency_s", {{"p50", median_s}, {"p99", 2 * median_s}}}});
  }
  return {.name = name, .runs = {run}};
}

class LocalAndRemote : public testing::Test {
 protected:
  std::vector<Side> sides_ = {side_with_curve("local", 500'000, 80e-6, 25),
                              side_with_curve("remote", 200'000, 230e-6, 900)};
};

TEST_F(LocalAndRemote, AreHeldAgainstEachOtherAtEqualLoadAndAtEqualTails) {
  const Comparison comparison = compare_sides(sides_);
  const Json curves = comparison_json(comparison)["curves"].at(0);
  ASSERT_EQ(curves["at_equal_load"].size(), 9);
  for (const Json& row : curves["at_equal_load"]) {
    // Under 50,000 IOPS, the local curve has only its lightest load to go by.
    const double under = std::max(0.0, 50'000 - row["load_per_s"].get<double>());
    EXPECT_EQ(row["base"]["upper_bound"], under > 0);
    EXPECT_NEAR(row["added_p50_s"].get<double>(), 150e-6 - under * 1e-9, 1e-9);
    EXPECT_NEAR(row["added_p99_s"].get<double>(), 2 * (150e-6 - under * 1e-9), 1e-9);
  }
  const Json& within_1ms = curves["within_equal_p99"].at(1);
  EXPECT_DOUBLE_EQ(within_1ms["p99_s"].get<double>(), 1e-3);
  EXPECT_EQ(within_1ms["base_per_s"], 400'000);
  EXPECT_EQ(within_1ms["other_per_s"], 180'000);
  EXPECT_THAT(comparison.advice,
              testing::Contains(HasSubstr("remote adds at least 120 µs to the P50 of local")));
  EXPECT_THAT(comparison_text(comparison), testing::ContainsRegex("Measured power +25.0 W +900 W"));
  EXPECT_THAT(html::compare_page(comparison), HasSubstr("P50 against load"));
}

TEST_F(LocalAndRemote, OnUnlikeSizesHaveNoWinner) {
  sides_[1].runs[0].settings["data_bytes"] = 1 << 20;
  sides_[1].runs[0].settings_hash = "smaller";
  const Comparison comparison = compare_sides(sides_);
  EXPECT_TRUE(comparison.matches.empty());
  EXPECT_THAT(comparison.omissions.at(0).message, HasSubstr("data_bytes"));
}

TEST_F(LocalAndRemote, GiveAPlanTheirTailAtSeventyPercentAndNoBandwidth) {
  Result& run = sides_[1].runs[0];
  run.metrics["bytes_per_s"] = 200'000 * 4096;
  for (const PlanFigure& figure : submission_of("io").plan_figures) {
    const bool is_tail = figure.kind == PlanFigure::Kind::read_latency;
    EXPECT_NEAR(figure.value(run).value_or(0), is_tail ? 2 * (230e-6 + 140e-6) : 0, 1e-9);
  }
}

}  // namespace
}  // namespace stoker::compare
