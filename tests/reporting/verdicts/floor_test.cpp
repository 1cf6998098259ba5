// Training passes only on storage that can keep it fed.
#include <random>

#include "engine/base/units.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/describe.h"
#include "tests/support/support.h"
#include "tests/workloads/training/epochs.h"
#include "workloads/training/report/score.h"

namespace stoker::training {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// What one accelerator of toy_epoch() asks for.
constexpr double kToyDemand = 100 * 322'624;

TEST(Floor, IsMissedByAnEpochThatWasAllReadAhead) {
  // Eight readers have all eight batches before the first step begins.
  const Result result =
      simulate(toy_epoch(1, 8, "reader.read_threads=8"), {.bytes_per_s = kToyDemand / 8}).result;
  EXPECT_NEAR(number_at(result.metrics, "au_percent"), 100, 1e-6);
  EXPECT_NEAR(number_at(result.metrics, "sustained_au_percent"), 12.5, 1e-6);
  EXPECT_NEAR(number_at(result.metrics, "samples_per_s"), 12.5, 1e-6);
  EXPECT_NEAR(number_at(result.metrics, "reference.train_io_mean_MB_per_second"), kToyDemand / 8 / kMiB,
              1e-6);
  EXPECT_EQ(lookup(result.metrics, "reference.train_au_meet_expectation"), "fail");
  EXPECT_EQ(lookup(result.metrics, "client.demand_met"), false);
  EXPECT_EQ(result.verdict, Verdict::fail);
  EXPECT_THAT(finding_text(result, "reads_below_floor"), HasSubstr("keeps up an AU of 12.5%"));
  EXPECT_THAT(headline_of(result), HasSubstr("AU 12.5% sustained"));
}

TEST(Floor, IsMetByAShortEpochOnStorageThatKeepsUp) {
  EXPECT_EQ(simulate(toy_epoch(1, 8, "reader.read_threads=8"), {.bytes_per_s = kToyDemand}).result.verdict,
            Verdict::pass);
}

TEST(Floor, IsUndecidedIfTheEpochLeftMostReadersIdle) {
  // A batch takes 350 ms, so four readers could keep up. But the fifth batch is read alone: 0.5 s of compute
  // in 0.7 s.
  const Result result = simulate(toy_epoch(1, 5, "reader.read_threads=4"), {.read_time = 35ms}).result;
  EXPECT_NEAR(number_at(result.metrics, "sustained_au_percent"), 100 * 0.5 / 0.7, 1e-6);
  EXPECT_EQ(result.verdict, Verdict::invalid);
  EXPECT_EQ(result.findings.at(0).id, "epoch_too_short");
  EXPECT_EQ(simulate(toy_epoch(1, 80, "reader.read_threads=4"), {.read_time = 35ms}).result.verdict,
            Verdict::pass);
}

/// The verdict of 19 scored steps of 100 ms, of which these percentages of the time were lost.
Result with_losses(double data_wait_percent, double lateness_percent) {
  Evidence evidence = simulate(toy_epoch(1, 20, "")).evidence;
  auto run = evidence.ranks[0].workload.get<RunEvidence>();
  const double percent_s = 1.9 / (100 - data_wait_percent - lateness_percent);
  run.epochs[0][0].data_wait_s = data_wait_percent * percent_s;
  run.epochs[0][0].lateness_s = lateness_percent * percent_s;
  evidence.ranks[0].workload = run;
  return assess(evidence);
}

TEST(Floor, IsJudgedAfterCreditingLateTimers) {
  // RetinaNet's floor is 85%.
  EXPECT_EQ(with_losses(0, 10).verdict, Verdict::pass);
  EXPECT_TRUE(has_finding(with_losses(0, 10).findings, "client_limited"));
  EXPECT_EQ(with_losses(14, 6).verdict, Verdict::invalid);
  EXPECT_TRUE(has_finding(with_losses(14, 6).findings, "miss_explained"));
  EXPECT_EQ(with_losses(16, 4).verdict, Verdict::fail);
}

struct DrawnRun {
  std::string words;
  StoreModel store;
  int lanes = 1;
};

/// Any loader and format, epochs from two steps to many times the read-ahead, and links from a twentieth of
/// the demand to three times it.
DrawnRun draw_run(std::mt19937_64& random) {
  const auto among = [&](uint64_t least, uint64_t most) { return least + random() % (most - least + 1); };
  const std::vector<std::string> loaders = {
      "retinanet",
      "unet3d",
      "retinanet --o-direct",
      "unet3d --params=reader.odirect=true",
      "resnet50",
      "cosmoflow",
      "unet3d --params=dataset.format=hdf5 --params=dataset.num_samples_per_file=4",
      "unet3d --o-direct --params=dataset.num_samples_per_file=4",
      "dlrm"};
  const std::string& loader = loaders[among(0, loaders.size() - 1)];
  const std::string model = loader.substr(0, loader.find(' '));
  const uint64_t accelerators = among(1, 4);
  const uint64_t batch = among(1, 6);
  const uint64_t steps = among(0, 1) == 0 ? among(2, 12) : among(13, 120);
  DrawnRun run{.words = "whatif training " + model + " run --data-dir=/d" + loader.substr(model.size()) +
                        " --num-accelerators=" + std::to_string(accelerators),
               .lanes = static_cast<int>(among(1, 3))};
  const auto set = [&](const std::string& key, uint64_t value) {
    run.words += " --params=" + key + "=" + std::to_string(value);
  };
  uint64_t in_file = loader.ends_with("per_file=4") ? 4 : 1;
  if (model == "resnet50" || model == "dlrm") set("dataset.num_samples_per_file", in_file = 8 * among(1, 3));
  if (model == "dlrm") set("dataset.parquet.row_group_size", 4);
  if (model != "dlrm") set("dataset.record_length_bytes", 200'000);
  if (model != "dlrm") set("dataset.record_length_bytes_stdev", model == "unet3d" ? 30'000 * among(0, 2) : 0);
  set("dataset.num_files_train", accelerators * divide_up(steps * batch, in_file));
  set("reader.batch_size", batch);
  set("reader.read_threads", among(0, 8));
  set("reader.prefetch_size", among(0, 16));
  set("train.epochs", among(1, 2));
  run.words += " --params=train.computation_time=0.1";

  const double demand = number_at(simulate(run.words).result.metrics, "demand_bytes_per_s");
  const auto percent = static_cast<double>(among(0, 1) == 0 ? among(5, 300) : among(60, 110));
  run.store = {.open_time = Duration(1ms) * among(0, 1) * among(0, 20),
               .read_time = Duration(1ms) * among(0, 1) * among(0, 20),
               .bytes_per_s = demand * percent / 100};
  return run;
}

TEST(Floor, IsNeverMetOnAStoreThatCannotSustainItAndNoRateExceedsTheStores) {
  std::mt19937_64 random(2026);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int passes = 0;
  int flattered = 0;
  constexpr int kTrials = kIsOptimised ? 300 : 60;
  for (int trial = 0; trial < kTrials; ++trial) {
    const DrawnRun drawn = draw_run(random);
    const double link = drawn.store.bytes_per_s;
    SCOPED_TRACE(drawn.words + " at " + format_rate(link));
    const Execution run = simulate(drawn.words, drawn.store, drawn.lanes);
    const Json& metrics = run.result.metrics;
    const double link_percent = 100 * link / number_at(metrics, "demand_bytes_per_s");
    const double floor = number_at(metrics, "au_floor_percent");
    const bool passed = run.result.verdict == Verdict::pass;
    constexpr double kRounding = 1.0001;
    EXPECT_TRUE(!passed || link_percent * kRounding >= floor) << link_percent;
    passes += passed ? 1 : 0;
    flattered += link_percent < floor && number_at(metrics, "au_percent") >= floor ? 1 : 0;

    EXPECT_LE(number_at(metrics, "read_bytes_per_s"), link * kRounding);
    EXPECT_LE(number_at(metrics, "sustained_au_percent"), link_percent * kRounding);
    EXPECT_LE(number_at(metrics, "reference.train_io_mean_MB_per_second") * kMiB, link * kRounding);
    for (const Json& epoch : lookup(metrics, "epochs")) {
      const double samples = number_at(run.evidence.plan.sizing, "steps") *
                             number_at(metrics, "accelerators") *
                             number_at(run.result.settings, "reader.batch_size");
      const double sample_bytes = std::min(number_at(epoch, "read_bytes") / samples,
                                           number_at(run.evidence.plan.sizing, "bytes_per_sample"));
      EXPECT_LE(number_at(epoch, "samples_per_s") * sample_bytes, link * kRounding);
    }
    // Nor does the check fail a store that has much to spare.
    const bool ample =
        link_percent >= 200 && drawn.store.open_time + drawn.store.read_time == Duration::zero();
    EXPECT_TRUE(!ample || passed || number_at(metrics, "au_percent") < floor);
  }
  EXPECT_GE(passes, kTrials / 6);
  EXPECT_GE(flattered, kTrials / 30);
}

}  // namespace
}  // namespace stoker::training
