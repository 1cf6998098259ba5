#include "engine/base/yaml.h"
#include "engine/record/tree.h"
#include "reporting/catalog/tree_path.h"
#include "reporting/metrics/assess.h"
#include "tests/runner/suite/simulated_site.h"
#include "tests/support/memory_folder.h"
#include "tests/support/support.h"

namespace stoker::suite {
namespace {

/// Each run writes and reads one checkpoint of about 10 MiB.
Suite checkpoint_suite(const TemporaryFolder& folder, const std::string& top, int runs) {
  const std::string text = top + R"(
storage_dir: data
results_dir: results
workloads:
  - {workload: checkpointing, model: llama3-8b, scale: 0.0001, num_checkpoints_write: 1,
     num_checkpoints_read: 1, params: {checkpoint.time_between_checkpoints: 0}, runs: )";
  return read_suite(parse_yaml(text + std::to_string(runs) + "}", "suite.yaml"), "night", folder.path());
}

SuiteOutcome run_three_checkpoints(const TemporaryFolder& folder, const std::string& budget, double link) {
  SimulatedLauncher launcher;
  launcher.model = {.bytes_per_s = link};
  return run_suite(checkpoint_suite(folder, "budget: " + budget, 3), {}, launcher);
}

TEST(Budget, ASuiteThatWouldWriteTooMuchDoesNotStart) {
  const TemporaryFolder folder(memory_folder());
  EXPECT_THAT(refusal_of([&] { run_three_checkpoints(folder, "{write: 25MiB}", 1e9); }),
              testing::HasSubstr("budget.write"));
  EXPECT_FALSE(path_exists(folder / "results"));
  run_three_checkpoints(folder, "{write: 40MiB}", 1e9);
  EXPECT_EQ(find_run_folders(folder / "results").size(), 3);
}

TEST(Budget, NoStepStartsOnceSlowStorageHasUsedUpTheTime) {
  const TemporaryFolder folder(memory_folder());
  const SuiteOutcome outcome = run_three_checkpoints(folder, "{time: 6min}", 100'000);
  EXPECT_NE(outcome.verdict, Verdict::pass);
  EXPECT_EQ(find_run_folders(folder / "results").size(), 2);
  EXPECT_THAT(outcome.findings.front().message, testing::HasSubstr("time budget"));
}

/// Saves each simulated run as one on real storage, which a history takes.
class NightlyLauncher : public SimulatedLauncher {
 public:
  Result run(const Request& request) override {
    Evidence evidence = execute(request, simulated(model)).evidence;
    evidence.run.store = "file";
    evidence.run.started = clock;
    Result result = assess(evidence);
    result.run_dir = make_run_folder(request.options[std::string("--results-dir")].text(), evidence.run);
    save_run(*result.run_dir, evidence, result, companion_files(evidence, result));
    return result;
  }
};

TEST(Pruning, TakesOldEvidenceButNoResultNoBaselineAndNoOtherFile) {
  const TemporaryFolder folder(memory_folder());
  const Suite suite = checkpoint_suite(folder, "keep_evidence: 60h\nresume: false", 1);
  NightlyLauncher launcher;
  for (int night = 0; night < 16; ++night, launcher.clock += 86400) {
    run_suite(suite, {}, launcher);
    if (night == 11) write_file(find_run_folders(suite.results_dir).back() + "/notes.txt", "mine");
  }
  const std::vector<std::string> runs = find_run_folders(suite.results_dir);
  std::string kept;
  for (const std::string& run : runs) {
    kept += path_exists(join_path(run, kEvidenceFile)) ? 'E' : '-';
    EXPECT_EQ(load_result(run).verdict, Verdict::pass);
  }
  ASSERT_EQ(kept, "EEEEEEEEEE---EEE");
  EXPECT_EQ(read_file(runs[11] + "/notes.txt"), "mine");
}

/// Its searches predict another count each night.
class FickleLauncher : public NightlyLauncher {
 public:
  Result run(const Request& request) override {
    if (request.action != Action::search) return NightlyLauncher::run(request);
    Result result = {.run = plan(request).run};
    result.metrics = {{"official", {{"max_accelerators", ++count_}}}};
    return result;
  }

 private:
  int count_ = 1;
};

TEST(Pruning, KnowsTheRunsOfEveryCountThatAutoHasFound) {
  const TemporaryFolder folder(memory_folder());
  const std::string text =
      "storage_dir: data\nresults_dir: results\nkeep_evidence: 12h\nresume: false\nworkloads:\n"
      "  - {workload: training, model: retinanet, num_accelerators: auto, runs: 1, warm_up: false,\n"
      "     params: {dataset.num_files_train: 480, train.epochs: 1}}";
  const Suite suite = read_suite(parse_yaml(text, "suite.yaml"), "night", folder.path());
  FickleLauncher launcher;
  for (int night = 0; night < 3; ++night, launcher.clock += 86400) run_suite(suite, {}, launcher);
  std::vector<double> sized;
  for (const std::string& run : find_run_folders(suite.results_dir)) {
    const RunIdentity made = load_result(run).run;
    if (made.action == Action::datasize) sized.push_back(launcher.clock - made.started);
  }
  EXPECT_THAT(sized, testing::ElementsAre(86400));
}

TEST(WhatIf, AskingAgainForOneFinishedEntryAddsRuns) {
  const TemporaryFolder folder(memory_folder());
  Suite suite = checkpoint_suite(folder, "", 2);
  suite.entries.push_back({.name = "never run", .groups = suite.entries[0].groups});
  SimulatedLauncher launcher;
  for (const size_t runs : {2, 4}) {
    run_suite(suite, {.only = {"checkpointing"}}, launcher);
    EXPECT_EQ(find_run_folders(suite.results_dir).size(), runs);
  }
}

TEST(Forecast, CountsTheFingerprintsDataOnce) {
  const TemporaryFolder folder(memory_folder());
  const std::string text = "storage_dir: data\nworkloads: [{suite: fingerprint}]";
  SimulatedLauncher launcher;
  const Suite suite = read_suite(parse_yaml(text, "suite.yaml"), "night", folder.path());
  EXPECT_EQ(forecast_suite(suite, {}, launcher).total.space_bytes, 32 * kMiB + 256 * kKiB);
}

TEST(Forecast, CountsADatasetThatTwoEntriesShareOnce) {
  const TemporaryFolder folder(memory_folder());
  const std::string entry = "workload: training, model: retinanet, params: {dataset.num_files_train: 100}";
  const std::string text = "storage_dir: data\nworkloads: [{" + entry + "}, {action: search, " + entry + "}]";
  SimulatedLauncher launcher;
  const Suite suite = read_suite(parse_yaml(text, "suite.yaml"), "night", folder.path());
  const Forecast forecast = forecast_suite(suite, {}, launcher);
  EXPECT_EQ(forecast.total.files, 100);
  EXPECT_THAT(
      describe_costs(suite, forecast, 1e9),
      testing::AllOf(testing::HasSubstr("datagen (shared)"), testing::Not(testing::HasSubstr("server"))));
}

}  // namespace
}  // namespace stoker::suite
