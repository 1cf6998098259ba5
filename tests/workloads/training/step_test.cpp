// When a step begins, if its accelerator has to wait for a turn on the loop.
#include "accelerators/accelerator.h"
#include "tests/support/support.h"

namespace stoker::training {
namespace {

using namespace std::chrono_literals;

/// Its barrier opens at once, and the accelerator hears of that only after a delay.
class CrowdedLane final : public Lane {
 public:
  explicit CrowdedLane(Duration delay) : delay_(delay) {}
  int index() const override { return 0; }
  Share share_of(const Share& units) const override { return units; }
  Loop& loop() override { return loop_; }
  Storage& storage() override { throw Failure("a step makes no I/O of its own."); }
  Meter& meter() override { return meter_; }
  Wait barrier() override {
    opened_ = loop_.now();
    return loop_.sleep_for(delay_);
  }
  TimePoint barrier_opened() const override { return opened_; }

 private:
  Duration delay_;
  Loop loop_{make_virtual_poller()};
  Timeline timeline_;
  Meter meter_{loop_, timeline_};
  TimePoint opened_{};
};

class ReadAfterOpening final : public Loader {
 public:
  ReadAfterOpening(Lane& lane, Duration after) : lane_(lane), after_(after) {}
  Task<void> run() override { co_return; }
  Task<TimePoint> next_batch() override {
    co_return std::min(lane_.barrier_opened() + after_, lane_.loop().now());
  }

 private:
  Lane& lane_;
  Duration after_;
};

/// Ten scored steps of 100 ms.
EpochTimes times_with(CrowdedLane& lane, Duration read_after_opening) {
  ReadAfterOpening loader(lane, read_after_opening);
  const StepSpec spec{.steps = 11, .compute_time = 100ms};
  EpochTimes times;
  lane.loop().run(train_epoch(lane, loader, spec, times));
  return times;
}

TEST(Step, WhoseBatchIsReadyLosesNothingToAWaitForItsTurn) {
  CrowdedLane lane(3ms);
  const EpochTimes times = times_with(lane, -50ms);
  EXPECT_EQ(times.data_wait_s + times.barrier_wait_s + times.lateness_s, 0);
  EXPECT_EQ(lane.loop().now(), TimePoint(1103ms));
}

TEST(Step, NeverBeginsBeforeItsBatchIsRead) {
  CrowdedLane lane(3ms);
  EXPECT_NEAR(times_with(lane, 2ms).data_wait_s, 0.020, 1e-12);
}

TEST(Step, WhoseTurnComesAfterItsEndIsLate) {
  CrowdedLane lane(130ms);
  const EpochTimes times = times_with(lane, -50ms);
  EXPECT_NEAR(times.lateness_s, 0.300, 1e-12);
  EXPECT_EQ(times.data_wait_s, 0);
  EXPECT_NEAR(lane.loop().lateness().max_s(), 0.030, 1e-12);
}

}  // namespace
}  // namespace stoker::training
