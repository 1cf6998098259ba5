#include "engine/storage/meter.h"

#include "engine/async/group.h"
#include "engine/base/units.h"
#include "engine/run/cache_control.h"
#include "tests/support/support.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;

/// After `idle`, one read whose `pieces` of 100 bytes take `each`.
Task<void> metered_read(Loop& loop, Meter& meter, Duration idle, Duration each, int pieces) {
  co_await loop.sleep_for(idle);
  Meter::Operation operation(meter, Meter::Kind::transfer, "/data/a");
  for (int piece = 0; piece < pieces; ++piece) {
    co_await loop.sleep_for(each);
    operation.read(100);
  }
}

Task<void> pass_time(Loop& loop, Duration time) { co_await loop.sleep_for(time); }

class Meters : public testing::Test {
 protected:
  void run_timed() {
    timeline_.start(loop_.now(), loop_.now());
    loop_.run(reads_.join());
    first_.flush();
    second_.flush();
  }

  Loop loop_{make_virtual_poller()};
  Timeline timeline_;
  Meter first_{loop_, timeline_};
  Meter second_{loop_, timeline_};
  TaskGroup reads_{loop_};
};

Task<void> read_back(Loop& loop, Meter& meter, int pieces) {
  Meter::Operation operation(meter, Meter::Kind::check, "/data/b");
  for (int piece = 0; piece < pieces; ++piece) {
    co_await loop.sleep_for(10ms);
    operation.checked();
  }
}

Task<void> slow_write(Loop& loop, Meter& meter, Duration idle, Duration time) {
  co_await loop.sleep_for(idle);
  const TimePoint began = loop.now();
  co_await loop.sleep_for(time);
  meter.note_write(began, loop.now());
}

TEST_F(Meters, CountWritesThatStandStillWhileReadsGoOn) {
  reads_.spawn(metered_read(loop_, first_, 0s, 10ms, 300));
  reads_.spawn(metered_read(loop_, first_, 3s, 1s, 1));
  reads_.spawn(slow_write(loop_, second_, 2s, 3s));
  run_timed();
  ASSERT_EQ(timeline_.stalls().size(), 1);
  EXPECT_DOUBLE_EQ(timeline_.stalls()[0].start_s, 2);
  EXPECT_DOUBLE_EQ(timeline_.stalls()[0].length_s, 3);
}

TEST_F(Meters, LetNoReadBackHideAStall) {
  reads_.spawn(read_back(loop_, first_, 900));
  reads_.spawn(metered_read(loop_, second_, 5s, 3s, 1));
  run_timed();
  EXPECT_NEAR(to_seconds(timeline_.longest_stall()), 3, 0.02);
  EXPECT_EQ(timeline_.stalls().size(), 1);
}

TEST_F(Meters, PutBytesInTheSecondThatTheyArriveIn) {
  reads_.spawn(metered_read(loop_, first_, 0s, 400ms, 3));
  reads_.spawn(metered_read(loop_, second_, 3s, 100ms, 1));
  run_timed();
  std::vector<uint64_t> bytes;
  for (const Interval& interval : timeline_.series().intervals) bytes.push_back(interval.read_bytes);
  EXPECT_THAT(bytes, testing::ElementsAre(200, 100, 0, 100));
  EXPECT_EQ(first_.totals().read_bytes, 300);
}

TEST_F(Meters, LeaveUntimedWorkOutOfTheSeries) {
  loop_.run(metered_read(loop_, first_, 0s, 5s, 1));
  run_timed();
  EXPECT_THAT(timeline_.series().intervals, testing::IsEmpty());
  EXPECT_EQ(timeline_.longest_stall(), 0s);
}

TEST_F(Meters, CountAStallOnlyWhileSomethingWaits) {
  reads_.spawn(metered_read(loop_, first_, 60s, 10s, 1));
  run_timed();
  EXPECT_EQ(timeline_.longest_stall(), 10s);
  EXPECT_THAT(timeline_.stalls(), testing::ElementsAre(testing::FieldsAre(60, 10)));
}

Task<void> slow_open(Loop& loop, Meter& meter, Duration idle, Duration time) {
  co_await loop.sleep_for(idle);
  const Meter::Operation operation(meter, Meter::Kind::open, "/data/a");
  co_await loop.sleep_for(time);
}

TEST_F(Meters, CountAStallOfOpensThatNoTransferFollows) {
  reads_.spawn(slow_open(loop_, first_, 1s, 9s));
  reads_.spawn(slow_open(loop_, second_, 2s, 9s));
  run_timed();
  EXPECT_THAT(timeline_.stalls(), testing::ElementsAre(testing::FieldsAre(1, 10)));
}

TEST_F(Meters, CountNoStallWhileAnotherLoopIsServed) {
  reads_.spawn(metered_read(loop_, first_, 0s, 10s, 1));
  reads_.spawn(metered_read(loop_, second_, 0s, 100ms, 70));
  run_timed();
  EXPECT_THAT(timeline_.stalls(), testing::ElementsAre(testing::FieldsAre(7, 3)));
}

TEST_F(Meters, NameAHungOperationButNotOneThatMoves) {
  Meter::Operation slow(first_, Meter::Kind::transfer, "/data/slow");
  std::optional<Meter::Operation> hung(std::in_place, first_, Meter::Kind::open, "/data/hung");
  loop_.run(pass_time(loop_, 5s));
  slow.read(1);
  EXPECT_EQ(first_.stuck_since(loop_.now() - 6s), std::nullopt);
  EXPECT_EQ(first_.stuck_since(loop_.now() - 4s), "an open of /data/hung");
  hung.reset();
  EXPECT_EQ(first_.stuck_since(loop_.now() - 4s), std::nullopt);
}

TEST(CacheMethod, DropsEverythingOnlyWhereTheRulesAskAndItMay) {
  EXPECT_EQ(choose_cache_method({.follows_rules = true}, true, kTiB, kGiB, true), "drop_caches");
  EXPECT_EQ(choose_cache_method({.follows_rules = true}, false, kGiB, kGiB, false), "evict");
  EXPECT_EQ(choose_cache_method({}, false, kGiB, kGiB, true), "evict");
  EXPECT_EQ(choose_cache_method({.cache_control = "none", .follows_rules = true}, false, 1, kGiB, true),
            "none");
}

TEST(CacheMethod, IsNeedlessOnlyIfEveryFolderIsInMemory) {
  const Mount memory{.type = "tmpfs"};
  const Mount disk{.type = "ext4"};
  EXPECT_EQ(choose_cache_method({.mounts = {memory}}, false, kGiB, kGiB, false), "needless: in memory");
  EXPECT_EQ(choose_cache_method({.mounts = {memory, disk}}, false, kGiB, kGiB, false), "evict");
}

TEST(CacheMethod, IsNeedlessForDirectIoAndForADatasetOfTheRulesSize) {
  EXPECT_EQ(choose_cache_method({}, true, kGiB, kGiB, false), "needless: direct I/O");
  EXPECT_EQ(choose_cache_method({}, false, 4 * kGiB, kGiB, false), "evict");
  // Rule 3.1.2 gives 64 GiB 1,063,911 files of RetinaNet. They hold 568² bytes, and 15 make no batch.
  EXPECT_EQ(choose_cache_method({}, false, uint64_t{1'063'896} * 568 * 568, 64 * kGiB, false),
            "needless: 5 x memory");
}

}  // namespace
}  // namespace stoker
