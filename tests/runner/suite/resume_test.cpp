#include <rapidcheck.h>

#include <filesystem>
#include <map>

#include "engine/base/text.h"
#include "engine/record/tree.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/tree_path.h"
#include "tests/runner/suite/simulated_site.h"
#include "tests/support/memory_folder.h"
#include "tests/support/support.h"

namespace stoker::suite {
namespace {

using testing::HasSubstr;

constexpr double kScriptedRunSeconds = 600;
constexpr const char* kTrainingEntry =
    "  - {workload: training, model: unet3d, accelerator_type: b200, num_accelerators: 1}\n";

/// Stands for SIGKILL: it is no std::exception, so nothing in the suite catches it.
struct Killed {};

/// Plans for real, but a run is only a saved result with the verdict that the test chose.
class ScriptedLauncher : public SimulatedLauncher {
 public:
  Result run(const Request& request) override {
    const size_t number = started.size();
    started += request.options[std::string("--label")] ? 'w'
               : request.action == Action::datasize    ? 's'
               : request.action == Action::datagen     ? 'g'
                                                       : 'r';
    if (verdicts[number] == Verdict::refused) throw Refusal("no.");
    Evidence evidence = plan(request);
    evidence.run.store = "file";
    evidence.run.started = clock;
    evidence.run.elapsed_s = kScriptedRunSeconds;
    const std::string folder =
        make_run_folder(request.options[std::string("--results-dir")].text(), evidence.run);
    if (killed_in == number && !killed_after_saving) throw Killed();
    Result result = {.verdict = verdicts[number], .run_dir = folder, .run = evidence.run};
    save_run(folder, evidence, result, {{kSummaryFile, "{}"}});
    clock += kScriptedRunSeconds + 1;
    if (killed_in == number) throw Killed();
    return result;
  }

  Result clean(const Request& /*request*/) override {
    started += 'c';
    return {};
  }

  std::string started;  ///< a letter for each step: sizing, generation, warm-up, run, clean
  std::map<size_t, Verdict> verdicts;
  std::optional<size_t> killed_in;
  bool killed_after_saving = false;
};

struct Rig {
  /// One invocation; returns the steps that it started.
  std::string sit(const Selection& selection = {}) {
    try {
      outcome = run_suite(suite(), selection, launcher);
    } catch (const Killed&) {
      launcher.clock += 1;
    }
    launcher.verdicts.clear();
    launcher.killed_in.reset();
    return std::exchange(launcher.started, "");
  }

  Suite suite() const {
    return closed_suite(folder.path(), "archive: false\n" + top + "workloads:\n" + entries);
  }
  size_t runs_in_tree() const { return find_run_folders(folder / "results").size(); }

  TemporaryFolder folder{memory_folder()};
  ScriptedLauncher launcher;
  std::string top;
  std::string entries = kTrainingEntry;
  SuiteOutcome outcome;
};

TEST(Resume, AFinishedSubmissionRunsNothingAgainUnlessTold) {
  Rig rig;
  EXPECT_EQ(rig.sit(), "sgwrrrrr");
  EXPECT_EQ(rig.sit(), "");
  EXPECT_EQ(rig.sit({.restart = true}), "sgwrrrrr");
  EXPECT_EQ(rig.outcome.set_aside.size(), 8);
  EXPECT_EQ(rig.runs_in_tree(), 8);
}

TEST(Resume, GoesOnWithinASetOnlyWhileTheGapIsShorterThanARun) {
  for (const auto& [pause_s, expected] : {std::pair(60, "rrr"), std::pair(595, "wrrrrr")}) {
    Rig rig;
    rig.launcher.killed_in = 5;
    EXPECT_EQ(rig.sit(), "sgwrrr");
    rig.launcher.clock += pause_s;
    EXPECT_EQ(rig.sit(), expected);
    EXPECT_EQ(rig.runs_in_tree(), 8);
  }
}

TEST(Resume, AfterAnyKillsTheTreeHasOneWholeConsecutiveSet) {
  rc::detail::TestParams few;
  few.maxSuccess = 8;
  const auto property = [] {
    Rig rig;
    for (int kill = 0; kill < 2; ++kill) {
      rig.launcher.killed_in = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, 8));
      rig.launcher.killed_after_saving = *rc::gen::arbitrary<bool>();
      rig.sit();
      rig.launcher.clock += *rc::gen::element(0, 500, 86'400);
    }
    rig.sit();
    RC_ASSERT(rig.runs_in_tree() == 8U);
    // The scripted runs have no evidence, so the rules on one run have nothing to say here.
    for (const RuleLine& line : rig.outcome.validation.value().checklist.lines()) {
      if (line.id.starts_with("2.1") || line.id == "finished")
        RC_ASSERT(line.status != RuleLine::Status::fail);
    }
  };
  EXPECT_TRUE(
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), few).is<rc::detail::SuccessResult>());
}

TEST(Resume, ARunThatFallsShortEndsItsSetButNotTheSuite) {
  Rig rig;
  rig.entries += "  - {workload: kvcache}\n";
  rig.launcher.verdicts = {{2, Verdict::fail}, {4, Verdict::fail}};  // The warm-up may.
  EXPECT_EQ(rig.sit(), "sgwrrr");
  EXPECT_EQ(rig.outcome.steps.back().entry, "kvcache");
  EXPECT_EQ(rig.outcome.verdict, Verdict::fail);
  EXPECT_THAT(rig.outcome.findings.at(0).message, HasSubstr("training/unet3d stopped at run 2 of 5"));
  EXPECT_EQ(rig.sit(), "wrrrrr");
}

TEST(Resume, KeepsVectorRunsHoweverLongTheBreak) {
  Rig rig;
  rig.entries = "  - {workload: vectordb, model: DISKANN, storage_root: .}\n";
  rig.launcher.verdicts = {{3, Verdict::refused}};
  EXPECT_EQ(rig.sit(), "grrr");
  EXPECT_EQ(rig.outcome.verdict, Verdict::refused);
  rig.launcher.clock += 86'400;
  EXPECT_EQ(rig.sit(), "rrr");
}

TEST(Resume, AnEditRepeatsOnlyWhatItChanges) {
  Rig rig;
  rig.entries += "  - {workload: kvcache}\n";
  rig.sit();
  rig.entries = replace_all(rig.entries, "kvcache", "kvcache, npernode: 2");
  EXPECT_EQ(rig.sit(), "r");
  rig.entries = replace_all(rig.entries, "accelerator_type: b200, num_accelerators: 1",
                            "num_accelerators: 1, accelerator_type: b200");
  EXPECT_EQ(rig.sit(), "");
  EXPECT_EQ(rig.sit({.restart = true, .only = {"kvcache"}}), "r");
  EXPECT_EQ(rig.runs_in_tree(), 9);
}

TEST(Resume, MakesCleanedDataAgainBeforeItRepeatsARun) {
  Rig rig;
  rig.top = "clean: true\n";
  EXPECT_EQ(rig.sit(), "sgwrrrrrc");
  std::filesystem::remove_all(rig.outcome.steps.at(4).result.run_dir.value());
  EXPECT_EQ(rig.sit(), "sgwrrrrrc");
}

TEST(Resume, LeavesRunsThatItDidNotMakeWhereTheyAre) {
  Rig rig;
  rig.launcher.verdicts = {{2, Verdict::refused}};
  rig.sit();
  const std::string by_hand = rig.suite().entries[0].groups[2].steps[1].run(rig.launcher).run_dir.value();
  EXPECT_THAT(refusal_of([&] { rig.sit(); }), HasSubstr("stoker runs rm --set-aside " + by_hand));
  EXPECT_TRUE(path_exists(by_hand));
}

TEST(Resume, MovesNothingThatAnEditedJournalNamesOutsideItsSystem) {
  Rig rig;
  rig.sit();
  const std::string theirs =
      rig.folder / "results/closed/Acme/results/other/training/unet3d/run/20260101_000000";
  make_folders(theirs);
  Journal journal = read_journal(rig.suite());
  journal.blocks.begin()->second.runs.push_back("../other/training/unet3d/run/20260101_000000");
  write_journal(rig.suite(), journal);
  rig.sit({.restart = true});
  EXPECT_TRUE(path_exists(theirs));
}

TEST(Resume, TwoSuitesNeverRunOnOneSystem) {
  Rig rig;
  const Descriptor held = lock_system(rig.suite());
  EXPECT_THAT(refusal_of([&] { rig.sit(); }), HasSubstr("another suite is running on lab"));
  EXPECT_EQ(rig.runs_in_tree(), 0);
}

TEST(SystemFiles, FollowTheSuitesOwnUnlessTheyWereEditedInTheTree) {
  Rig rig;
  rig.entries = "  - {workload: kvcache}\n";
  rig.sit();
  const std::string systems = rig.folder / "results/closed/Acme/systems/";
  EXPECT_EQ(read_file(systems + "lab.yaml"), kLabDescription);
  EXPECT_THAT(read_file(systems + "lab.pdf"), testing::StartsWith("%PDF"));
  write_file(systems + "lab.pdf", "%PDF from the marketing department");
  rig.sit();
  EXPECT_EQ(read_file(systems + "lab.pdf"), "%PDF from the marketing department");
  EXPECT_TRUE(has_finding(rig.outcome.findings, "file_kept"));
}

}  // namespace
}  // namespace stoker::suite
