// Objects as s3dlio reads them.
#include "tests/workloads/training/epochs.h"

namespace stoker::training {
namespace {

using namespace std::chrono_literals;

Execution on_objects(int steps, const std::string& keys, const StoreModel& model) {
  const std::string words = toy_epoch(1, steps, "reader.read_threads=1 " + keys);
  return simulate(replace_all(words, "run --data-dir=/d", "run object --data-dir=s3://b/d"), model);
}

TEST(SlidingWindow, DeliversAWindowForEachRoundTripWithNoCap) {
  // An accelerator takes 100 samples a second, and a window comes every 2 s.
  const auto rate = [](const std::string& keys) {
    const Execution done = on_objects(100, keys, {.read_time = 2s});
    return 1000 / done.evidence.ranks[0].workload["epochs"][0][0]["reading_s"].get<double>();
  };
  const std::string window = "storage.storage_options.prefetch_window=100";
  EXPECT_NEAR(rate(window), 50, 0.1);
  EXPECT_NEAR(rate(""), 1000.0 / (16 * 2), 0.1);
  // The other libraries fetch 64 of a window, and then the other 36.
  EXPECT_NEAR(rate(window + " storage.storage_options.storage_library=minio"), 25, 0.1);
}

TEST(SlidingWindow, OneSlowObjectHoldsUpNoOther) {
  int reads = 0;
  const auto first_is_slow = [&](const ModelledOperation& operation) {
    return operation.kind == ModelledOperation::Kind::read && ++reads == 30 ? 1500ms : 0ms;
  };
  const Result result = on_objects(30, "storage.storage_options.prefetch_window=8",
                                   {.read_time = 10ms, .observer = first_is_slow})
                            .result;
  EXPECT_NEAR(number_at(result.metrics, "au_percent"), 100, 0.01);
}

TEST(SlidingWindow, RunsTwoWindowsAndTwoBatchesAheadOfTheAccelerator) {
  int in_first_step = 0;
  const auto count = [&](const ModelledOperation& operation) {
    if (operation.kind == ModelledOperation::Kind::read && operation.at.time_since_epoch() < 100ms)
      ++in_first_step;
    return Duration{};
  };
  on_objects(20, "storage.storage_options.prefetch_window=16", {.read_time = 1ms, .observer = count});
  EXPECT_EQ(in_first_step, 10 + 2 * 10 + 2 * 16);
}

TEST(SlidingWindow, AnObjectsSizeDecidesItsRanges) {
  for (const auto& [record, range] : {std::pair{"31MiB", 0}, {"200MiB", 4}, {"300MiB", 8}}) {
    uint64_t largest = 0;
    const auto watch = [&](const ModelledOperation& operation) {
      largest = std::max(largest, operation.bytes);
      return Duration{};
    };
    on_objects(2, std::string("dataset.record_length_bytes=") + record, {.observer = watch});
    EXPECT_NEAR(static_cast<double>(largest) / (1 << 20), range > 0 ? range : 31, 0.01) << record;
  }
}

TEST(SlidingWindow, MoreCoresBringMoreRangesAsFarAsAHostHasPorts) {
  const auto in_flight = [](int accelerators) {
    const std::string words =
        "whatif training unet3d run object --data-dir=s3://b/d -na " + std::to_string(accelerators);
    return plan_request(request_of(words), simulated({}, 32)).plan.needs.in_flight;
  };
  EXPECT_EQ(in_flight(1), 4 * 64 * 32);
  EXPECT_EQ(in_flight(8), 16'384);
}

}  // namespace
}  // namespace stoker::training
