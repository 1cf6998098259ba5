// The official figure, predicted: against answers on paper, and against DLIO's measured runs.
#include <rapidcheck.h>

#include "engine/base/files.h"
#include "tests/workloads/training/epochs.h"
#include "workloads/training/report/client_profile.h"
#include "workloads/training/report/epoch_model.h"

namespace stoker::training {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr double kToyDemand = 100 * 322'624;

double official(const Execution& run, const std::string& key) {
  return number_at(run.result.metrics, "official." + key);
}

TEST(EpochModel, TheMainThreadsWorkAddsToEveryStep) {
  const ModelledEpoch epoch{.readers = 4, .steps = 101, .compute_s = 0.1, .delivery_s = 0.003, .exit_s = 0.2};
  EXPECT_NEAR(modelled_step_s(epoch, {.unloaded_s = 0.01}), 0.1 + 0.003 + 0.2 / 100, 1e-9);
}

TEST(EpochModel, AReadersWorkAddsToALatencyAndHidesBehindAFullLink) {
  const ModelledEpoch epoch{
      .readers = 8, .batch_size = 10, .steps = 100'000, .compute_s = 0.01, .batch_s = 0.04};
  EXPECT_NEAR(modelled_step_s(epoch, {.unloaded_s = 0.02}), (0.2 + 0.04) / 8, 1e-4);
  EXPECT_NEAR(modelled_step_s(epoch, {.unloaded_s = 0.0025, .full_at = 1}), 0.025, 5e-4);
}

TEST(EpochModel, TwoReadersKeepALinkFullWhileTheyFaultInTheirBuffers) {
  ModelledEpoch epoch{.readers = 2, .batch_size = 7, .steps = 100'000, .compute_s = 0.1, .file_s = 0.04};
  const ServiceCurve link{.unloaded_s = 0.08, .full_at = 1};
  EXPECT_NEAR(modelled_step_s(epoch, link), 7 * 0.08, 1e-3);
  EXPECT_NEAR(modelled_step_s(epoch, {.unloaded_s = 0.08}), 7 * 0.12 / 2, 1e-3);
  epoch.readers = 1;
  EXPECT_NEAR(modelled_step_s(epoch, link), 7 * 0.12, 1e-3);
}

TEST(EpochModel, NoStepIsFasterThanItsComputeOrItsReaders) {
  const auto holds = [] {
    const ModelledEpoch epoch{.accelerators = *rc::gen::inRange<uint64_t>(1, 4),
                              .readers = *rc::gen::inRange<uint64_t>(0, 6),
                              .prefetch_size = *rc::gen::inRange<uint64_t>(0, 9),
                              .steps = *rc::gen::inRange<uint64_t>(2, 60),
                              .compute_s = 0.1,
                              .cut_short = *rc::gen::arbitrary<bool>(),
                              .start_s = 0.03,
                              .delivery_s = 0.003};
    const double file_s = 0.01 * *rc::gen::inRange(0, 90);
    const double step_s = modelled_step_s(epoch, {.unloaded_s = file_s});
    RC_ASSERT(step_s >= 0.103 - 1e-9);
    RC_ASSERT(step_s <= 0.103 + (epoch.cut_short ? 3 : 1) * (file_s + 0.2));
  };
  EXPECT_TRUE(rc::check(holds));
}

TEST(Official, IsUnderTheFloorWhereDlioWasAndStokerPasses) {
  // A sample took 17.2 ms under the witness when DLIO scored 84.0, 80.8, 81.5 and 86.1, and Stoker 92.
  const Execution run = simulate(
      "whatif training retinanet run --data-dir=/d --params=dataset.num_files_train=3600 "
      "--params=train.epochs=1",
      {.open_time = 17200us});
  EXPECT_EQ(run.result.verdict, Verdict::pass);
  EXPECT_NEAR(number_at(run.result.metrics, "au_percent"), 92, 1);
  EXPECT_NEAR(official(run, "au_percent"), 84, 4);
  // Its readers took 21 ms of CPU time for a batch, and its main thread 3.
  EXPECT_NEAR(official(run, "cores_needed"), 0.48, 0.1);
  EXPECT_THAT(finding_text(run.result, "official_at_risk"),
              AllOf(HasSubstr("A prediction"), HasSubstr("reader.read_threads=12")));
}

TEST(Official, HasTheCeilingOfAPublishedRun) {
  // XSKY's 12 B200s with 13 readers each scored 95.75.
  const Execution run = simulate(
      "whatif training unet3d run --data-dir=/d --num-accelerators=12 --params=dataset.num_files_train=840 "
      "--params=reader.read_threads=13 --params=train.epochs=1");
  EXPECT_NEAR(official(run, "ceiling_au_percent"), 95.75, 0.5);
}

TEST(Official, HasTheCeilingOfAPublishedRunThatItWasNotFittedTo) {
  // ZettaLane's 72 B200s with 6 readers each scored 86.68.
  const Execution run = simulate(
      "whatif training retinanet run --data-dir=/d --num-accelerators=72 "
      "--params=dataset.num_files_train=3456 --params=reader.read_threads=6 --params=train.epochs=1");
  EXPECT_NEAR(official(run, "ceiling_au_percent"), 86.68, 0.5);
}

TEST(Official, TheReadersThatItNamesCureALatency) {
  const StoreModel slow{.open_time = 44ms};
  const Execution run = simulate(toy_epoch(1, 100, "reader.read_threads=4"), slow);
  const auto readers = static_cast<int>(official(run, "cure.read_threads"));
  const Execution cured = simulate(toy_epoch(1, 100, "reader.read_threads=" + std::to_string(readers)), slow);
  EXPECT_EQ(finding_text(cured.result, "official_at_risk"), "");
  EXPECT_NEAR(official(cured, "long_epoch_au_percent"), official(run, "cure.au_percent"), 0.5);
}

TEST(Official, FewerAcceleratorsCureAFullLinkAndMoreReadersAreNotOffered) {
  const StoreModel link{.bytes_per_s = 3.3 * kToyDemand};
  const Execution run = simulate(toy_epoch(4, 50, "reader.read_threads=4"), link);
  EXPECT_NEAR(official(run, "long_epoch_au_percent"), 82.5, 1.5);
  EXPECT_EQ(official(run, "max_accelerators"), 3);
  EXPECT_THAT(finding_text(run.result, "official_at_risk"),
              AllOf(HasSubstr("Run 3 accelerators"), Not(HasSubstr("read_threads"))));
  const Execution cured = simulate(toy_epoch(3, 50, "reader.read_threads=4"), link);
  EXPECT_EQ(finding_text(cured.result, "official_at_risk"), "");
}

TEST(Official, ASearchFindsFewerForTheReferenceThanForItself) {
  // Stoker holds the floor at this latency with any number, and the reference with none.
  const Execution search =
      simulate(toy_epoch(1, 400, "reader.read_threads=2 --probe-time=10 --max-accelerators=2")
                   .replace(sizeof("whatif training retinanet"), 3, "search"),
               {.open_time = 23200us});
  EXPECT_EQ(number_at(search.result.metrics, "max_accelerators"), 2);
  EXPECT_EQ(official(search, "max_accelerators"), 0);
  EXPECT_EQ(search.result.verdict, Verdict::pass);
  EXPECT_THAT(finding_text(search.result, "official_at_risk"), HasSubstr("reader.read_threads="));
}

TEST(Official, IsNullWithAReasonWhereItCannotBeKnown) {
  for (const char* keys : {"train.computation_time=0", "dataset.format=hdf5"}) {
    const Json metrics = simulate(toy_epoch(1, 5, keys)).result.metrics;
    EXPECT_TRUE(metrics.at("official").at("au_percent").is_null()) << keys;
    EXPECT_NE(lookup_text(metrics, "official.unknown_because"), "") << keys;
  }
}

TEST(Official, AProfileMovesThePredictionAndNothingElse) {
  const TemporaryFolder folder;
  write_file(folder / "p.json", dump_json(client_profile_file({.model = "retinanet", .step_s = 0.025})));
  const Execution plain = simulate(toy_epoch(1, 20, ""));
  const Execution slow = simulate(toy_epoch(1, 20, "--client-profile=" + folder / "p.json"));
  EXPECT_NEAR(official(slow, "long_epoch_au_percent"), 79.8, 0.1);
  EXPECT_THAT(finding_text(slow.result, "official_at_risk"), HasSubstr("only a faster client"));
  EXPECT_EQ(slow.result.verdict, Verdict::pass);
  EXPECT_EQ(slow.result.settings_hash, plain.result.settings_hash);
  EXPECT_EQ(slow.result.tunables, plain.result.tunables);
}

}  // namespace
}  // namespace stoker::training
