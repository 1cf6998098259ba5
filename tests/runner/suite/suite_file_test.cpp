#include "engine/base/builtin.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "tests/runner/suite/simulated_site.h"
#include "tests/support/memory_folder.h"
#include "tests/support/support.h"

namespace stoker::suite {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Suite suite_of(const std::string& yaml, const Options& overrides = {}) {
  return read_suite(parse_yaml(yaml, "s.yaml"), "s", "/base", overrides);
}

std::string refusal_of_suite(const std::string& yaml) {
  return refusal_of([&] { suite_of(yaml); });
}

TEST(SuiteFile, GivesEachWorkloadItsProtocol) {
  const Suite suite = suite_of(R"(
storage_dir: /mnt
workloads:
  - {workload: training, model: UNet3D}
  - {workload: checkpointing, model: llama3-8b, clean: true}
  - {workload: vectordb}
  - {workload: kvcache})");
  std::vector<std::string> shapes;
  for (const Entry& entry : suite.entries) {
    shapes.push_back(entry.name);
    for (const StepGroup& group : entry.groups)
      shapes.back() += " " + group.name + std::to_string(group.steps.size());
  }
  EXPECT_THAT(shapes,
              ElementsAre("training/unet3d datasize1 datagen1 run6", "checkpointing/llama3-8b run1 clean1",
                          "vectordb datagen1 run5", "kvcache run1"));
  EXPECT_THAT(suite.entries[0].groups[2].steps[0].arguments, Contains("--label=warm-up"));
}

TEST(SuiteFile, LaysTheCommandLineOverTheTopAndAnEntryOverBoth) {
  const Suite suite = suite_of(
      R"(
storage_dir: one, ../two
systemname: from-file
driver: threads
cache_control: drop
workloads:
  - workload: training
    model: unet3d
    driver: io_uring
    params: {reader: {read_threads: 8}}
    datagen: {driver: auto})",
      Options().set(std::string("--systemname"), "from-flag").set(std::string("--cache-control"), "none"));
  EXPECT_THAT(suite.entries[0].groups[2].steps[1].arguments,
              testing::IsSupersetOf({"--systemname=from-flag", "--cache-control=none", "--driver=io_uring",
                                     "--params=reader.read_threads=8",
                                     "--data-dir=/base/one/stoker-s/training,/two/stoker-s/training"}));
  EXPECT_THAT(suite.entries[0].groups[1].steps[0].arguments, Contains("--driver=auto"));
}

TEST(SuiteFile, GivesEachHostItsOwnVolume) {
  const Suite suite =
      suite_of("hosts: [a, b]\nstorage_dir: a=/vol1,b=/vol2\nworkloads: [{workload: kvcache}]");
  EXPECT_THAT(suite.entries[0].groups[0].steps[0].arguments,
              Contains("--cache-dir=a=/vol1/stoker-s/kvcache,b=/vol2/stoker-s/kvcache"));
}

TEST(SuiteFile, TakesAnUnquotedNullForTheNullStore) {
  for (const char* yaml : {"storage_dir: /mnt\nstore: null\nworkloads: [{workload: kvcache}]",
                           "storage_dir: /mnt\nworkloads: [{workload: kvcache, store: null}]"}) {
    EXPECT_THAT(suite_of(yaml).entries[0].groups[0].steps[0].arguments, Contains("null"));
  }
}

TEST(SuiteFile, NamesTheLineAndTheFixOfAMistake) {
  const std::string top = "storage_dir: /mnt\nworkloads:\n";
  EXPECT_THAT(refusal_of_suite(top + "  - workload: training\n    num_acelerators: 2\n"),
              AllOf(HasSubstr("s.yaml:4"), HasSubstr("num_accelerators")));
  EXPECT_THAT(refusal_of_suite(top + "  - workload: trainig\n"),
              AllOf(HasSubstr("s.yaml:3"), HasSubstr("training")));
  EXPECT_THAT(refusal_of_suite(top + "  - training\n"),
              AllOf(HasSubstr("s.yaml:3"), HasSubstr("- workload: training")));
  EXPECT_THAT(refusal_of_suite(top + "  - workload: kvcache\n  - workload: kvcache\n"),
              AllOf(HasSubstr("s.yaml:4"), HasSubstr("`name:`")));
  EXPECT_THAT(refusal_of_suite(top + "  - {workload: kvcache, runs: 0}\n"), HasSubstr("s.yaml:3"));
  EXPECT_THAT(refusal_of_suite(top), HasSubstr("missing or empty"));
  EXPECT_THAT(refusal_of_suite("workloads: [{workload: kvcache}]"), HasSubstr("`cache_dir`"));
  EXPECT_THAT(refusal_of_suite("division: closed\nresults_dir: r\n" + top), HasSubstr("stoker init"));
  EXPECT_THAT(refusal_of_suite("format_version: 2\nnew_key: 1\n"), HasSubstr("a later Stoker"));
}

class DryRun : public testing::Test {
 protected:
  Forecast forecast_of(const std::string& workloads) {
    return forecast_suite(closed_suite(folder_.path(), workloads), {}, launcher_);
  }

  TemporaryFolder folder_{memory_folder()};
  SimulatedLauncher launcher_;
};

TEST_F(DryRun, CountsWhatASubmissionTakesAndTouchesNothing) {
  const Forecast forecast = forecast_of(
      "workloads: [{workload: training, model: unet3d, accelerator_type: b200, num_accelerators: 1}]");
  EXPECT_EQ(forecast.verdict(), Verdict::pass);
  // 500 steps of 7 samples, each of about 146,600,628 bytes; six runs of five epochs at 0.162 s a step.
  const double dataset = 3500 * 146'600'628.0;
  EXPECT_EQ(forecast.total.steps, 8);
  EXPECT_EQ(forecast.total.files, 3500);
  EXPECT_NEAR(static_cast<double>(forecast.total.write_bytes), dataset, dataset * 0.03);
  EXPECT_NEAR(static_cast<double>(forecast.total.read_bytes), 30 * dataset, 30 * dataset * 0.03);
  EXPECT_NEAR(forecast.total.paced_s, 30 * 500 * 0.162, 30);
  EXPECT_THAT(list_folder(folder_.path()), ElementsAre("lab.yaml"));
}

TEST_F(DryRun, NeedsSpaceForOneWorkloadAtATimeOnlyIfItCleans) {
  const std::string two =
      "workloads: [{workload: checkpointing, model: llama3-8b}, {workload: checkpointing, model: "
      "llama3-70b}]";
  EXPECT_NEAR(static_cast<double>(forecast_of(two).total.space_bytes) / kGiB, 10 * (104.7 + 911.2), 2);
  EXPECT_NEAR(static_cast<double>(forecast_of("clean: true\n" + two).total.space_bytes) / kGiB, 10 * 911.2,
              2);
}

TEST_F(DryRun, NamesEveryBrokenRuleAtOnceAndTheRunRefuses) {
  const std::string broken = R"(workloads:
  - {workload: training, model: unet3d, accelerator_type: b200, num_accelerators: 1, runs: 3}
  - {workload: checkpointing, model: llama3-8b, num_checkpoints_write: 2, num_checkpoints_read: 2}
  - {workload: kvcache, seed: 7})";
  const Forecast forecast = forecast_of(broken);
  EXPECT_EQ(forecast.verdict(), Verdict::refused);
  EXPECT_THAT(forecast.checklist.failed_ids(), ElementsAre("2.1.17", "4.7.1", "6.3.2.1"));
  EXPECT_THAT(refusal_of([&] { run_suite(closed_suite(folder_.path(), broken), {}, launcher_); }),
              HasSubstr("rule 6.3.2.1"));
  EXPECT_THAT(list_folder(folder_.path()), ElementsAre("lab.yaml"));
}

TEST_F(DryRun, WantsTheMemoryOfOtherHostsBeforeItSizesADataset) {
  const std::string suite = "hosts: [elsewhere]\nworkloads: [{workload: training, model: unet3d}]\n";
  EXPECT_TRUE(has_finding(forecast_of(suite).obstacles, "memory_unknown"));
  EXPECT_EQ(forecast_of(suite + "client_host_memory_in_gb: 1024").total.files, 37'501);
}

TEST_F(DryRun, FindsNothingWrongWithTheBuiltInSuites) {
  write_file(folder_ / "lab.yaml", kLabDescription);
  const TemporaryFolder on_disk(absolute_path("."));  // Memory cannot be preconditioned.
  Options site;
  site.set(std::string("--storage-dir"), on_disk / "data")
      .set(std::string("--results-dir"), folder_ / "results")
      .set(std::string("--organization"), "Acme");
  site.set(std::string("--systemname"), "lab").set(std::string("--system-file"), folder_ / "lab.yaml");
  for (const std::string& name : builtin_names("suites")) {
    // The user must say where Milvus keeps its data.
    const std::string text =
        replace_all(std::string(find_builtin("suites", name).value().text),
                    "# storage_root: /mnt/storage/milvus", "storage_root: " + on_disk.path());
    const Forecast forecast =
        forecast_suite(read_suite(parse_yaml(text, name), name, "/", site), {}, launcher_);
    EXPECT_EQ(dump_json(forecast.obstacles), "[]") << name;
    EXPECT_THAT(forecast.checklist.failed_ids(), IsEmpty()) << name;
  }
}

TEST(SuiteFile, AnUnquotedNullStoreIsNoRealDisk) {
  for (const char* text :
       {"store: null\nworkloads: [{workload: scratch}]", "workloads: [{workload: scratch, store: null}]"}) {
    const Suite suite = read_suite(parse_yaml(text, "s.yaml"), "s", "/");
    EXPECT_THAT(suite.entries.at(0).groups.at(0).steps.at(0).arguments, testing::Contains("null"));
  }
}

}  // namespace
}  // namespace stoker::suite
