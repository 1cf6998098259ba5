#include <rapidcheck.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/record/series.h"
#include "engine/record/tree.h"
#include "tests/support/support.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;

Histogram histogram_of(int count, Duration each) {
  Histogram histogram;
  for (int i = 0; i < count; ++i) histogram.record(each);
  return histogram;
}

/// From a nanosecond to some hours, evenly over the magnitudes.
std::vector<Duration> scattered_durations(uint64_t seed) {
  Random random(seed);
  std::vector<Duration> durations(1 + random.below(200));
  for (Duration& duration : durations) duration = Duration(std::llround(std::exp(30 * random.uniform())));
  return durations;
}

TEST(Histogram, QuantilesAreWithinHalfAPercentAtAnyMagnitude) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    std::vector<Duration> durations = scattered_durations(seed);
    Histogram histogram;
    for (const Duration duration : durations) histogram.record(duration);
    std::sort(durations.begin(), durations.end());
    for (const size_t percent : {50, 95, 99}) {
      const double exact = to_seconds(durations[(durations.size() * percent + 99) / 100 - 1]);
      RC_ASSERT(std::abs(histogram.quantile_s(static_cast<double>(percent) / 100) - exact) <= exact / 200);
    }
    RC_ASSERT(histogram.quantile_s(1) == to_seconds(durations.back()));
  }));
}

TEST(Histogram, LosesNothingToMergingOrSaving) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    Histogram whole;
    Histogram parts[2];
    for (const Duration duration : scattered_durations(seed)) {
      whole.record(duration);
      parts[duration.count() % 2].record(duration);
    }
    auto merged = Json(parts[0]).get<Histogram>();
    merged.merge(Json(parts[1]).get<Histogram>());
    RC_ASSERT(Json(merged).dump() == Json(whole).dump());
  }));
}

TEST(Histogram, TakesPercentilesOverAllWorkersSamples) {
  Histogram merged = histogram_of(990, 1ms);
  merged.merge(histogram_of(110, 100ms));
  EXPECT_NEAR(merged.quantile_s(0.5), 0.001, 1e-5);
  EXPECT_NEAR(merged.quantile_s(0.95), 0.1, 1e-3);
}

TEST(Histogram, HasNoCeilingAndNoFiguresWithoutSamples) {
  const Json one = latency_summary(histogram_of(1, 70s));
  for (const char* key : {"p50", "p95", "p99", "p999", "max"}) {
    EXPECT_EQ(one[key], 70.0) << key;
    EXPECT_TRUE(latency_summary({})[key].is_null()) << key;
  }
}

TEST(Histogram, KeepsItsStoredForm) {
  // 1,000 ns is 250 × 4, so its bucket is number 2 × 128 + 250.
  EXPECT_EQ(Json(histogram_of(3, 1us))["buckets"], Json({506, 3}));
}

TEST(Series, CoarsensADayToABoundedSizeAndKeepsEveryByte) {
  Series series;
  for (int64_t second = 0; second < 86'400; second += 4) series.add(second, {.read_bytes = 1});
  EXPECT_EQ(series.interval_s, 32);
  ASSERT_EQ(series.intervals.size(), 2700);
  for (const Interval& interval : series.intervals) ASSERT_EQ(interval.read_bytes, 8);
}

TEST(Series, MergesRanksOfDifferentIntervals) {
  Series fine;
  fine.add(0, {.work = 1});
  fine.add(3, {.work = 2, .latency = histogram_of(1, 2s)});
  Series coarse{.interval_s = 2};
  coarse.add(2, {.work = 10});
  fine.merge(coarse);
  EXPECT_EQ(fine.interval_s, 2);
  ASSERT_EQ(fine.intervals.size(), 2);
  EXPECT_EQ(fine.intervals[0].work, 1);
  EXPECT_EQ(fine.intervals[1].work, 12);
  EXPECT_EQ(fine.intervals[1].latency.max_s(), 2);
}

TEST(RunFolders, AreFoundInATreeThatIsItselfNamedAfterATime) {
  const TemporaryFolder root;
  const std::string tree = root / "20260721_090000";
  const std::string cut_short = join_path(tree, "whatif/local/results/a/kv_cache/m/run/20260721_091309");
  make_folders(join_path(cut_short, "trial_0"));
  write_file(join_path(cut_short, "trial_0/summary.json"), "{}");
  EXPECT_THAT(find_run_folders(tree), testing::ElementsAre(cut_short));
  EXPECT_THAT(find_run_folders(root.path()), testing::ElementsAre(cut_short));
}

}  // namespace
}  // namespace stoker
