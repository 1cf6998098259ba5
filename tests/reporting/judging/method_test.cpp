// A change in Stoker's own I/O is never charged to the storage, and sets apart no more than it must.
#include "reporting/metrics/method.h"

#include <gmock/gmock.h>

#include "reporting/compare/comparison.h"
#include "reporting/regress/judgement.h"
#include "tests/reporting/judging/made_runs.h"

namespace stoker {
namespace {

using testing::HasSubstr;

/// By the second method, the same storage restores a fifth slower.
Result checkpoint_by(int method, int night, double save_rate = 1e9) {
  const double noise = night % 2 == 0 ? 0.998 : 1.002;
  Result run = made_run(save_rate * noise, night);
  run.run.method = method;
  run.metrics["read_bytes_per_s"] = (method == 1 ? 1e9 : 0.8e9) * noise;
  return run;
}

Result training_by(int method, const char* store, const char* loader, const char* file_system = "",
                   int night = 0) {
  Result run = checkpoint_by(method, night);
  run.run.workload = "training";
  run.run.store = store;
  run.tunables = {{"loader", loader}};
  run.hosts[0]["file_system"] = file_system;
  return run;
}

bool is_set_apart(const Result& a, const Result& b) {
  return method_change_between(a, b, {"read_bytes_per_s"}).has_value();
}

TEST(MethodChanges, SetApartOnlyTheRunsWhoseIoChanged) {
  EXPECT_TRUE(is_set_apart(training_by(2, "object", "sliding window"), training_by(1, "object", "window")));
  EXPECT_FALSE(is_set_apart(training_by(1, "object", "window"), training_by(2, "object", "window")));
  EXPECT_FALSE(is_set_apart(training_by(1, "object", "row group"), training_by(2, "object", "row group")));
  EXPECT_TRUE(
      is_set_apart(training_by(1, "file", "batch", "lustre"), training_by(2, "file", "batch", "lustre")));
  EXPECT_FALSE(is_set_apart(training_by(1, "file", "batch", "xfs"), training_by(2, "file", "batch", "xfs")));
  EXPECT_FALSE(
      is_set_apart(training_by(1, "file", "batch", "xfs"), training_by(2, "object", "sliding window")));

  Result direct = checkpoint_by(1, 0);
  EXPECT_TRUE(is_set_apart(direct, checkpoint_by(2, 1)));
  direct.tunables["o_direct"] = true;
  EXPECT_FALSE(is_set_apart(direct, checkpoint_by(2, 1)));
  EXPECT_EQ(Json::object().get<RunIdentity>().method, 1);
}

TEST(MethodChanges, CompareNamesThemAndStillJudgesTheOtherFigures) {
  std::vector<compare::Side> sides = {{.name = "before"}, {.name = "after"}};
  for (int night = 0; night < 5; ++night) {
    sides[0].runs.push_back(checkpoint_by(1, night));
    sides[1].runs.push_back(checkpoint_by(2, 5 + night, 2e9));
  }
  const compare::Comparison comparison = compare_sides(sides);
  const std::vector<compare::Row>& rows = comparison.matches.at(0).rows;
  EXPECT_EQ(rows.at(0).outcome, compare::Outcome::better);
  EXPECT_EQ(rows.at(1).reason, "method_changed");
  EXPECT_THAT(comparison.advice, testing::Contains(HasSubstr("read-ahead")));

  // A side that spans the change counts only its later restores.
  sides[0].runs.push_back(checkpoint_by(2, 11));
  const compare::Row restores = compare_sides(sides).matches.at(0).rows.at(1);
  EXPECT_EQ(restores.base.runs.size(), 1);
  EXPECT_EQ(restores.method_change, "");
}

TEST(MethodChanges, RegressStartsOnlyTheChangedFigureAfresh) {
  std::vector<Result> runs;
  for (int night = 0; night < 12; ++night) runs.push_back(checkpoint_by(night < 11 ? 1 : 2, night));
  const regress::Criteria tonight{.now = kFirstNight + 11 * kDay};
  const regress::Archive steady = regress::make_archive(runs);
  const regress::Baselines pinned = {{steady.histories[0].id,
                                      {.since = kFirstNight,
                                       .through = kFirstNight + 9 * kDay,
                                       .values = {{"read_bytes_per_s", {1e9, 1e9}}}}}};
  const regress::Judgement judgement = judge(steady, pinned, tonight);
  EXPECT_EQ(judgement.status, regress::Status::pass);
  EXPECT_TRUE(has_finding(judgement.notes, kMethodChanged));
  EXPECT_TRUE(judgement.cases.at(0).rows.at(1).trend.pinned.empty());

  runs.back() = checkpoint_by(2, 11, 0.8e9);
  const regress::Archive slower = regress::make_archive(runs);
  EXPECT_THAT(judge(slower, {}, tonight).cases.at(0).message,
              testing::MatchesRegex("Save rate -[0-9.]+%\\."));
}

TEST(MethodChanges, RegressNamesOneThatBeganAnotherHistory) {
  std::vector<Result> runs;
  for (int night = 0; night < 8; ++night)
    runs.push_back(night < 7 ? training_by(1, "object", "window", "", night)
                             : training_by(2, "object", "sliding window", "", night));
  const regress::Archive archive = regress::make_archive(runs);
  const regress::Judgement judgement = judge(archive, {}, {.now = kFirstNight + 7 * kDay});
  ASSERT_EQ(judgement.cases.size(), 1);
  EXPECT_EQ(judgement.cases[0].reason, "method_changed");
  EXPECT_THAT(judgement.cases[0].message, HasSubstr("s3dlio"));
}

}  // namespace
}  // namespace stoker
