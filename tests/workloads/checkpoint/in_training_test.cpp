#include <set>

#include "tests/support/simulate.h"
#include "tests/support/support.h"

namespace stoker::checkpoint {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// Eleven steps of one second, of which ten are scored. Reads take no time.
const std::string kTraining =
    "whatif training unet3d run --data-dir=/d --num-accelerators=2 --params=train.computation_time=1 "
    "--params=train.total_training_steps=11 --params=workflow.checkpoint=true "
    "--params=checkpoint.checkpoint_folder=/c ";
const std::string kEveryFourSteps = kTraining +
                                    "--params=model.model_size_bytes=1MB --params=train.epochs=1 "
                                    "--params=checkpoint.steps_between_checkpoints=4 ";

TEST(SavesInTraining, StallEveryAcceleratorAndLowerAu) {
  const Json metrics = simulate(kEveryFourSteps, {.sync_time = 5s}, 2).result.metrics;
  EXPECT_DOUBLE_EQ(number_at(metrics, "checkpoints.stall_s"), 2 * 5);
  EXPECT_DOUBLE_EQ(number_at(metrics, "au_percent"), 50);
  EXPECT_DOUBLE_EQ(number_at(metrics, "checkpoints.au_without_stalls_percent"), 100);
  EXPECT_DOUBLE_EQ(number_at(metrics, "checkpoints.au_points_lost"), 50);
  EXPECT_EQ(number_at(metrics, "checkpoints.saves.bytes"), 2e6);
}

TEST(SavesInTraining, IfAsynchronousStallOnlyForTheCopyAndForWhatOutlastsTheCompute) {
  const std::string words =
      kEveryFourSteps + "--params=checkpoint.async=true --params=checkpoint.copy_bytes_per_s=10MB";
  EXPECT_NEAR(number_at(simulate(words, {.sync_time = 3s}, 2).result.metrics, "checkpoints.stall_s"), 0.2,
              1e-9);
  EXPECT_NEAR(number_at(simulate(words, {.sync_time = 5s}, 2).result.metrics, "checkpoints.stall_s"), 1.2,
              1e-9);
}

TEST(SavesInTraining, FollowTheChosenEpochsWithTheShardsOfAModel) {
  std::set<std::string> models;
  const auto observer = [&models](const ModelledOperation& operation) {
    if (operation.kind == ModelledOperation::Kind::create &&
        operation.path.ends_with("1_mp_rank_0_model_states.pt")) {
      models.emplace(operation.path.substr(0, operation.path.rfind('/')));
    }
    return Duration{};
  };
  simulate(
      kTraining +
          "--params=checkpoint.model=llama3-8b --params=checkpoint.scale=0.0001 --params=train.epochs=5 "
          "--params=checkpoint.checkpoint_after_epoch=2 --params=checkpoint.epochs_between_checkpoints=2",
      {.observer = observer});
  EXPECT_THAT(models, ElementsAre("/c/unet3d-checkpoints/global_epoch2_step12",
                                  "/c/unet3d-checkpoints/global_epoch4_step12"));
}

TEST(SavesInTraining, InTorchsLayoutFlushTheMetadataAfterAllTheTensors) {
  const Json metrics =
      simulate(kEveryFourSteps + "--params=checkpoint.layout=torch_dcp", {.sync_time = 5s}, 2).result.metrics;
  EXPECT_DOUBLE_EQ(number_at(metrics, "checkpoints.stall_s"), 2 * (5 + 5));
}

TEST(SavesInTraining, AreRefusedWithNothingToSaveOrNoMomentToSaveIt) {
  EXPECT_THAT(refusal_of([] { simulate(kTraining); }), HasSubstr("model.model_size_bytes"));
  EXPECT_THAT(
      refusal_of([] { simulate(kEveryFourSteps + "--params=checkpoint.steps_between_checkpoints=12"); }),
      HasSubstr("0 checkpoints"));
}

TEST(SavesInTraining, AreNotPartOfAClosedRun) {
  const Request request = request_of(
      "closed training unet3d run --data-dir=/d --params=workflow.checkpoint=true "
      "--params=checkpoint.checkpoint_folder=/c --params=model.model_size_bytes=1MB");
  EXPECT_THAT(refusal_of([&] { plan_request(request, simulated()); }), HasSubstr("workflow.checkpoint"));
}

}  // namespace
}  // namespace stoker::checkpoint
