// Sizing, the divisions' rules, and the proof that storage was measured.
#include <fmt/core.h>
#include <rapidcheck.h>

#include "engine/base/files.h"
#include "engine/base/units.h"
#include "reporting/metrics/assess.h"
#include "tests/workloads/training/epochs.h"

namespace stoker::training {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Plan training_plan(const std::string& words) {
  return plan_request(request_of(words + " --data-dir=/d"), simulated()).plan;
}
std::string training_refusal(const std::string& words) {
  return refusal_of([&] { training_plan(words); });
}
double planned_files(const std::string& words) {
  return number_at(training_plan(words).sizing, "num_files_train");
}

TEST(DatasetSize, IsThePublishedOne) {
  const auto path = shared_path("published/cases.json");
  if (!path) GTEST_SKIP() << kNoSharedData;
  const Json example = read_json_file(*path)["datasize"][0];
  const Json metrics =
      simulate(
          fmt::format("closed training unet3d datasize --max-accelerators={} --client-host-memory-in-gb={}",
                      example["inputs"]["accelerators"].dump(),
                      example["inputs"]["declared_gib_per_host"].dump()))
          .result.metrics;
  EXPECT_EQ(metrics["num_files_train"], example["published"]["num_files_train"]);
  EXPECT_EQ(metrics["num_subfolders_train"], example["published"]["num_subfolders_train"]);
  EXPECT_EQ(metrics["total_bytes"], example["published"]["total_disk_bytes"]);
}

TEST(DatasetSize, RoundsUpAndNamesWhatBindsIt) {
  // 5 × 2 × 15 GiB ÷ 322,957 = 498,708.1
  const Json sizing =
      training_plan("closed training retinanet datasize --client-host-memory-in-gb=15 --num-client-hosts=2")
          .sizing;
  EXPECT_EQ(sizing["num_files_train"], 498'709);
  EXPECT_EQ(sizing["bound_by"], "memory");
  EXPECT_EQ(training_plan("closed training unet3d datasize --max-accelerators=2").sizing["bound_by"],
            "steps");
}

TEST(DatasetSize, IsOneFigureForSizingGenerationAndTheRun) {
  EXPECT_TRUE(rc::check([](bool unet3d, uint8_t accelerators, uint8_t gib) {
    const auto files = [&](const char* action, const char* flag) {
      return planned_files(fmt::format("closed training {} {} {}={} --client-host-memory-in-gb={}",
                                       unet3d ? "unet3d" : "retinanet", action, flag, accelerators % 4 + 1,
                                       gib + 1));
    };
    const double sized = files("datasize", "--max-accelerators");
    RC_ASSERT(sized >= 500 * (unet3d ? 7 : 24) * (accelerators % 4 + 1));
    RC_ASSERT(sized * (unet3d ? 146'600'628 : 322'957) >= 5.0 * (gib + 1) * kGiB);
    RC_ASSERT(files("datagen", "--max-accelerators") == sized);
    RC_ASSERT(files("run", "--num-accelerators") == sized);
  }));
}

TEST(TrainingRules, AdmitOnlyTheListedPairs) {
  EXPECT_EQ(training_plan("closed training RetinaNet run --accelerator-type=MI355X").settings["accelerator"],
            "mi355");
  for (const std::string division : {"closed", "open"}) {
    EXPECT_THAT(training_refusal(division + " training unet3d run --accelerator-type=h100"),
                HasSubstr("unet3d on h100 is not a " + division + " workload"));
  }
  EXPECT_EQ(lookup(training_plan("whatif training unet3d run --accelerator-type=h100").settings,
                   "train.computation_time"),
            0.323);
}

TEST(TrainingRules, LetEachDivisionChangeOnlyItsTunables) {
  const std::string run = " training unet3d run --params=";
  for (const std::string key : {"reader.read_threads=16", "reader.prefetch_size=8", "reader.odirect=true",
                                "dataset.num_subfolders_train=10", "reader.transfer_size=4096"}) {
    EXPECT_THAT(training_plan("closed" + run + key).changed,
                testing::UnorderedElementsAre("dataset.num_files_train", split(key, "=")[0]));
  }
  for (const std::string key :
       {"train.epochs=1", "train.computation_time=1", "reader.batch_size=1", "metric.au=0.5",
        "dataset.record_length_bytes=1e9", "train.total_training_steps=9", "reader.file_shuffle=off"}) {
    EXPECT_THAT(training_refusal("closed" + run + key), HasSubstr("rule 3.6.2: " + split(key, "=")[0]));
    EXPECT_THAT(training_refusal("open" + run + key), HasSubstr("rule 3.6.3: " + split(key, "=")[0]));
  }
  EXPECT_THAT(training_refusal("closed" + run + "dataset.num_samples_per_file=2"), HasSubstr("rule 3.6.2"));
  EXPECT_EQ(planned_files("closed" + run + "reader.computation_threads=2"), 3500);
  EXPECT_EQ(planned_files("open" + run + "dataset.num_samples_per_file=2"), 1750);
  EXPECT_THAT(training_plan("closed" + run + "train.epochs=5").changed,
              testing::ElementsAre("dataset.num_files_train"));
}

TEST(TrainingRules, RefuseWhatTheOfficialCheckerDoes) {
  for (const std::string division : {"closed", "open"}) {
    EXPECT_THAT(training_refusal(division + " training retinanet run --params=reader.odirect=true"),
                HasSubstr("reader.odirect is for unet3d alone"));
  }
  EXPECT_TRUE(training_plan("closed training retinanet run --o-direct=true").direct);
  const std::string run = "closed training unet3d run --params=";
  EXPECT_THAT(training_refusal(run + "reader.multiprocessing_context=spawn"), HasSubstr("rule 3.6.2"));
  EXPECT_EQ(planned_files(run + "dataset.skip_listing=true"), 3500);
}

TEST(TrainingRules, WantAtLeastTheCalculatedFiles) {
  const std::string files = " --params=dataset.num_files_train=";
  EXPECT_EQ(planned_files("closed training unet3d run" + files + "3500"), 3500);
  EXPECT_THAT(training_refusal("closed training unet3d run" + files + "3499"),
              AllOf(HasSubstr("rule 3.1.2"), HasSubstr("num_files_train=3500")));
  // A published run: five accelerators and 384 GiB need 17,500.
  EXPECT_EQ(planned_files("closed training unet3d run --num-accelerators=5 --client-host-memory-in-gb=384" +
                          files + "28000"),
            28000);
  // mlpstorage rounds the files for memory down.
  const std::string by_memory = "closed training retinanet run --client-host-memory-in-gb=24" + files;
  const uint64_t sized = planned_files("closed training retinanet run --client-host-memory-in-gb=24");
  EXPECT_EQ(planned_files(by_memory + std::to_string(sized - 1)), sized - 1);
  EXPECT_THAT(training_refusal(by_memory + std::to_string(sized - 2)), HasSubstr("rule 3.1.2"));
  EXPECT_THAT(training_refusal("closed training unet3d datagen --max-accelerators=2" + files + "6999"),
              HasSubstr("rule 3.2.1"));
}

TEST(AcceleratorProfiles, SayWhereTheirTimesComeFrom) {
  const auto origin = [](const std::string& words) {
    return lookup_text(training_plan("whatif training " + words).sizing, "compute_time_origin");
  };
  EXPECT_EQ(origin("retinanet run"), "measured");
  EXPECT_EQ(origin("unet3d run"), "derived");
  EXPECT_EQ(origin("unet3d run --params=train.computation_time=0.1"), "user");
}

TEST(AcceleratorProfiles, AMissingPairIsRefusedWithAFileThatWorks) {
  const std::string refusal = training_refusal("whatif training unet3d run --accelerator-type=mi355");
  ASSERT_THAT(refusal, AllOf(HasSubstr("mi355 has no compute time for unet3d"), HasSubstr("name:")));
  const TemporaryFolder folder;
  const std::string example = refusal.substr(refusal.find("name:"));
  write_file(folder / "mine.yaml", replace_all(replace_all(example, "SAMPLES", "9"), "SECONDS", "0.25"));
  const std::string words = " training unet3d run --accelerator-type=" + folder / "mine.yaml";
  const Json settings = training_plan("whatif" + words).settings;
  EXPECT_EQ(number_at(settings, "reader.batch_size"), 9);
  EXPECT_EQ(number_at(settings, "train.computation_time"), 0.25);
  EXPECT_THAT(training_refusal("closed" + words), HasSubstr("from your own file"));
}

/// A closed run of two epochs on a device that counted these shares of their bytes.
Result judged_with_counters(std::optional<double> first, std::optional<double> second,
                            int ranks_on_host = 1) {
  Evidence evidence = simulate(toy_epoch(1, 2, "train.epochs=2")).evidence;
  evidence.run.division = Division::closed;
  evidence.run.store = "file";
  for (const size_t epoch : {0, 1}) {
    Phase& phase = evidence.ranks[0].phases.at(epoch);
    phase.counter = "device nvme0n1";
    if (const auto share = epoch == 0 ? first : second)
      phase.device_read_bytes = static_cast<uint64_t>(*share * static_cast<double>(phase.read_bytes));
  }
  evidence.ranks.resize(ranks_on_host, RankEvidence(evidence.ranks[0]));
  return assess(evidence);
}

TEST(CacheProof, OneCachedEpochVoidsAClosedRun) {
  EXPECT_EQ(judged_with_counters(1.02, 1).verdict, Verdict::pass);
  const Result cached = judged_with_counters(2, 0.5);
  EXPECT_EQ(cached.verdict, Verdict::invalid);
  EXPECT_THAT(finding_text(cached, "cache_served"), HasSubstr("epoch 2"));
}

TEST(CacheProof, CountsAHostsDeviceOnceForAllItsRanks) {
  EXPECT_EQ(judged_with_counters(2, 2, 2).verdict, Verdict::pass);
  EXPECT_EQ(judged_with_counters(1, 1, 2).verdict, Verdict::invalid);
}

TEST(CacheProof, IsUnknownWithoutCounters) {
  const Result result = judged_with_counters(1, std::nullopt);
  EXPECT_TRUE(lookup(result.metrics, "proof").at("cache_served").is_null());
  EXPECT_TRUE(has_finding(result.findings, "cache_unknown"));
}

}  // namespace
}  // namespace stoker::training
