#include "reporting/catalog/copies.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>

#include "engine/base/random.h"
#include "engine/base/time.h"
#include "reporting/catalog/catalog.h"
#include "reporting/regress/judgement.h"
#include "tests/reporting/judging/made_runs.h"

namespace stoker {
namespace {

Result copied_to(Result run, const std::string& folder) {
  run.run_dir = folder;
  return run;
}

TEST(Copies, LeaveEachRunOnceAndWhereItWasSaved) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    Random random(seed);
    std::vector<Result> runs;
    std::vector<std::string> originals;
    for (uint64_t night = 0; night < 8; ++night) {
      // Equal figures on two nights are two measurements.
      const Result run = made_run(1e9, static_cast<double>(night));
      originals.push_back(run.run_dir.value_or(""));
      const std::string places[] = {"backup/" + originals.back(), originals.back() + " (copy)",
                                    fmt::format("results/lab/2020010{}_000000", night + 1)};
      const uint64_t before = random.below(4);
      for (uint64_t i = 0; i < before; ++i) runs.push_back(copied_to(run, places[i]));
      runs.push_back(run);
      if (before < 3 && random.below(2) == 0) runs.push_back(copied_to(run, places[before]));
    }
    const size_t all = runs.size();
    RC_ASSERT(remove_copies(runs).size() == all - originals.size());
    RC_ASSERT(std::ranges::equal(runs, originals, {}, &Result::run_dir));
  }));
}

TEST(Copies, AreNotRunsThatMerelyBeganTogether) {
  std::vector<Result> runs = {made_run(1e9, 0, "a"), made_run(1e9, 0, "b"), made_run(1.1e9, 0, "a")};
  EXPECT_TRUE(remove_copies(runs).empty());
}

TEST(Copies, OfTheReferencesRunsAreKnownByTheirFiguresUnderAnyName) {
  std::vector<Result> runs;
  for (const double qps : {3122.8127, 3122.8127, 3119.0448}) {
    Result& run = runs.emplace_back(made_run(0, static_cast<double>(runs.size())));
    run.run.tool = kReferenceTool;
    run.metrics = {{"qps", qps}, {"reference", {{"qps", qps}}}};
  }
  const std::string second = runs[1].run_dir.value_or("");
  const std::vector<CopiedRun> copies = remove_copies(runs);
  ASSERT_EQ(copies.size(), 1);
  EXPECT_EQ(copies[0].folder, second);
}

TEST(Copies, AreNoNightsOfAHistory) {
  std::vector<Result> runs;
  for (int night = 0; night < 4; ++night) {
    const Result run = made_run(1e9 + 1e6 * night, night);
    runs.insert(runs.end(), {run, copied_to(run, "backup/" + run.run_dir.value_or(""))});
  }
  const regress::Archive archive = regress::make_archive(runs);
  const regress::Judgement judgement = regress::judge(archive, {}, {.now = kFirstNight + 3.1 * kDay});
  EXPECT_EQ(judgement.cases.at(0).reason, "too_little_history");
  EXPECT_THAT(judgement.cases[0].message, testing::HasSubstr("and it has 3."));
  EXPECT_TRUE(has_finding(judgement.notes, kCopiedRun));
}

}  // namespace
}  // namespace stoker
