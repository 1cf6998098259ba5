#include <numeric>

#include "engine/base/private_text.h"
#include "engine/base/random.h"
#include "engine/base/units.h"
#include "runner/live/line_writer.h"
#include "runner/live_run.h"
#include "tests/support/support.h"

namespace stoker {
namespace {

using testing::ElementsAre;

TEST(Telemetry, ADayStaysBoundedAndKeepsItsWeightedMeans) {
  Telemetry day;
  for (int64_t second = 0; second < 86'400; ++second) {
    const bool is_busy = second % 2 == 0;
    day.add(second, {{Gauge::device_iops, "", is_busy ? 900.0 : 100.0},
                     {Gauge::device_service_time, "", is_busy ? 0.001 : 0.011}});
  }
  const std::string saved = dump_json(day, -1);
  EXPECT_LT(saved.size(), 64 * kKiB);
  const auto read = Json::parse(saved).get<Telemetry>();
  EXPECT_EQ(read.interval_s, 32);
  EXPECT_NEAR(read.mean(Gauge::device_iops).value_or(0), 500, 0.1);
  EXPECT_NEAR(read.mean(Gauge::device_service_time).value_or(0), 0.002, 1e-6);
}

TEST(Telemetry, WhatIsUnknownIsSavedAsNullAndStaysSoWhenShifted) {
  Telemetry probes;
  for (const int64_t second : {0, 1, 3}) probes.add(second, {{Gauge::probe, "cpu", 10.5 * second}});
  Telemetry placed;
  placed.append(probes, -1.2);
  EXPECT_EQ(dump_json(Json(placed)["series"][0]["values"], -1), "[10.5,null,31.5]");
  EXPECT_EQ(placed.mean(Gauge::probe, "cpu", 1, 2), std::nullopt);
  EXPECT_TRUE(telemetry_of(RankEvidence()).series.empty());
}

class KeptLines final : public LiveFeed {
 public:
  void show(const LiveLine& line) override {
    seconds.push_back(line.second);
    bytes.push_back(line.total.read_bytes);
  }
  std::vector<int64_t> seconds;
  std::vector<uint64_t> bytes;
};

void tell(LiveRun& run, int rank, int64_t second, uint64_t bytes) {
  run.listener()(
      dump_json(LiveSecond{.rank = rank, .second = second, .interval = {.read_bytes = bytes}}, -1));
}

Evidence planned_on(size_t hosts) { return {.plan = {.hosts = std::vector<Host>(hosts)}}; }

TEST(LiveRun, ALineWaitsForEveryHostButNotForASilentOne) {
  KeptLines lines;
  LiveRun run(&lines);
  run.begin(planned_on(2));
  tell(run, 0, 0, 1);
  EXPECT_THAT(lines.bytes, ElementsAre());
  tell(run, 1, 0, 10);
  for (int64_t second = 1; second <= 4; ++second) tell(run, 0, second, 1);
  EXPECT_THAT(lines.bytes, ElementsAre(11, 1));
  EXPECT_EQ(run.recent().bytes_per_s, 6);
}

TEST(LiveRun, NoByteIsLostHoweverTheHostsLag) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    KeptLines lines;
    LiveRun run(&lines);
    run.begin(planned_on(3));
    std::vector<int64_t> next(3);
    Random random(seed);
    for (int told = 0; told < 60; ++told) {
      const auto rank = static_cast<int>(random.below(3));
      tell(run, rank, next[rank]++, 7);
    }
    run.finish();
    EXPECT_EQ(std::accumulate(lines.bytes.begin(), lines.bytes.end(), uint64_t{0}), 420) << seed;
    for (size_t i = 0; i < lines.seconds.size(); ++i) EXPECT_EQ(lines.seconds[i], i) << seed;
  }
}

TEST(LiveFile, IsOwnOnlyIfEveryLineIs) {
  const std::string line = "{\"t_s\":1.0,\"workload\":\"a\",\"stalled_s\":0.0}\n";
  EXPECT_TRUE(live::is_own_lines(line + line + "{\"t_"));
  for (const std::string& other :
       {line + "my notes\n", line + "notes", std::string("{\"t_s\":1,\"mine\":2}\n")})
    EXPECT_FALSE(live::is_own_lines(other)) << other;
}

TEST(ProbeFlag, KeepsOnlyItsNameAndItsProgram) {
  const std::vector<std::string> hidden =
      hide_commands({"--probe=cpu=curl -u a:hunter2 x", "--probe=curl -u a:hunter2 x=1"});
  EXPECT_THAT(hidden, ElementsAre(testing::StartsWith("--probe=cpu=curl [hidden "),
                                  testing::StartsWith("--probe=[hidden ")));
  EXPECT_EQ(hide_commands(hidden), hidden);
}

}  // namespace
}  // namespace stoker
