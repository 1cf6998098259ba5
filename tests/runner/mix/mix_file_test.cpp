#include "runner/mix/mix_file.h"

#include <cstdlib>

#include "engine/base/files.h"
#include "engine/base/yaml.h"
#include "reporting/metrics/slo.h"
#include "runner/mix/mix_plan.h"
#include "runner/suite/suite.h"
#include "tests/support/support.h"

namespace stoker::mix {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class MixFile : public testing::Test {
 protected:
  Mix read(const std::string& text) {
    write_file(folder_ / "m.yaml", text);
    return load_mix(folder_ / "m.yaml");
  }
  /// `rest` starts on line 5.
  std::string refusal_for(const std::string& rest) {
    return refusal_of(
        [&] { plan_mix(read("duration: 60s\nstore: null\nworkloads:\n  - workload: vectordb\n" + rest)); });
  }
  TemporaryFolder folder_;
};

TEST(SloText, IsReadAsPeopleWriteIt) {
  const std::pair<const char*, double> cases[] = {{"p99 < 2ms", 0.002},
                                                  {"P99<2 ms", 0.002},
                                                  {"p99.9 ≤ 130 µs", 130e-6},
                                                  {"bandwidth >= 10 GB/s", 10e9},
                                                  {"bandwidth ≥ 1 GiB/s", 0x1p30},
                                                  {"bandwidth > 100 Gb/s", 12.5e9},
                                                  {"p99/p50 <= 3", 3},
                                                  {"p99 ÷ p50 <= 3", 3},
                                                  {"AU >= 90 %", 90},
                                                  {"stall < 1 min during failover", 60}};
  for (const auto& [text, limit] : cases)
    EXPECT_DOUBLE_EQ(read_slo(Value::scalar("slo", text), "training").limit, limit) << text;
  const Slo strict = read_slo(Value::scalar("slo", "p999 < 2s"), "vectordb");
  EXPECT_DOUBLE_EQ(strict.share, 0.999);
  EXPECT_FALSE(strict.admits(2));
  EXPECT_TRUE(strict.admits(1.9));
}

TEST_F(MixFile, ABadSloIsRefusedWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {{"iops_max < 3", "unknown metric"},
                                                       {"p99 < 2", "has no unit"},
                                                       {"p99 < 2m", "ambiguous unit"},
                                                       {"bandwidth >= 10", "has no unit"},
                                                       {"bandwidth >= 10 gb/s", "ambiguous unit"},
                                                       {"bandwidth >= 10G", "ambiguous unit"},
                                                       {"bandwidth >= 10 GB", "wrong unit"},
                                                       {"p99 > 2ms", "doing worse"},
                                                       {"p99 = 2ms", "cannot be read"},
                                                       {"au >= 90%", "no accelerators"},
                                                       {"errors < 0", "never be met"},
                                                       {"recovery < 5s", "no event"},
                                                       {"p99 < 2ms during rebuild", "no phase"}};
  for (const auto& [slo, cause] : cases) {
    EXPECT_THAT(refusal_for(std::string("    slos:\n      - ") + slo),
                AllOf(HasSubstr("m.yaml:6"), HasSubstr(cause)));
  }
}

TEST_F(MixFile, EventsWaitForThoseAboveThem) {
  const Mix mix = read(R"(
duration: 60s
store: null
workloads: [{workload: vectordb, slos: [p99 < 1s during recovered]}]
events:
  - {at: 30s, phase: rebuilding, until: "true"}
  - {at: 5s, phase: failover, run: ls, repeat: 2, every: 5s}
  - {after: 3s, phase: degraded}
)");
  std::vector<std::pair<std::string, std::optional<size_t>>> order;
  for (const Event& event : mix.events) order.emplace_back(event.phase, event.waits_for);
  const decltype(order) expected = {
      {"failover", {}}, {"", 0}, {"degraded", 1}, {"rebuilding", {}}, {"recovered", 3}};
  EXPECT_EQ(order, expected);
  EXPECT_THAT(refusal_for("events:\n  - {at: 3s, run: ls, repeat: 3, every: 5s}\n  - {at: 6s, phase: a}"),
              AllOf(HasSubstr("m.yaml:7"), HasSubstr("between the rounds")));
}

TEST_F(MixFile, ABadEventIsRefusedWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"{at: 61s, phase: late}", "the run ends at"},
      {"{at: 1min, run: ls}", "the run ends at"},
      {"{at: 30, phase: a}", "has no unit"},
      {"{phase: a}", "is missing"},
      {"{at: 3s}", "does nothing"},
      {"{at: 3s, run: ls, undo: }", "no command"},
      {"{at: 3s, phase: a, undo: ls}", "nothing to undo"},
      {"{at: 3s, run: ls, undo: 'echo \"'}", "/bin/sh can read"},
      {"{at: 3s, run: ls, undo: ls, undo_at: 2s}", "not after"},
      {"{at: 3s, run: ls, undo: ls, undo_at: 2h}", "the run ends at"},
      {"{at: 3s, phase: a.b}", "plain name"},
      {"{at: 3s, phase: healthy}", "before any event"},
      {"{at: 59.5s, phase: a}", "under a second"},
      {"{after: 3s, phase: a}", "no event above it"},
      {"{at: 3s, run: ls, until: ls}", "no phase to end"},
      {"{at: 3s, phase: a, limit: 5s}", "no `until`"},
      {"{at: 3s, phase: a, until: 'echo \"'}", "/bin/sh can read"},
      {"{at: 3s, phase: a, until: ls, end_after: 5s}", "cut off"},
      {"{at: 3s, phase: a, repeat: 2, every: 5s}", "no command to repeat"},
      {"{at: 3s, run: ls, repeat: 2}", "is missing"},
      {"{at: 3s, run: ls, repeat: 20, every: 5s}", "the run ends at"},
      {"{at: 3s, run: ls, undo: ls, repeat: 2, every: 5s}", "before the next round"}};
  for (const auto& [event, cause] : cases)
    EXPECT_THAT(refusal_for(std::string("events:\n  - ") + event),
                AllOf(HasSubstr("m.yaml:6"), HasSubstr(cause)));
}

TEST_F(MixFile, ABadWorkloadIsRefusedWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"    start: 60s", "does not fit"},         {"    duration: 2min", "does not fit"},
      {"    runtime: 5", "for the mix to say"},   {"    search_ef: 10,20", "sweep"},
      {"    arrival_rate: fast", "arrival_rate"}, {"    pause: 5s", "only for checkpointing"},
      {"  - workload: vectordb", "a second"}};
  for (const auto& [line, cause] : cases)
    EXPECT_THAT(refusal_for(line), AllOf(HasSubstr("m.yaml:5"), HasSubstr(cause)));
}

TEST_F(MixFile, ASearchsTargetIsNotTakenForAnSlo) {
  EXPECT_THAT(refusal_for("    max_p99: 5ms"), HasSubstr("--max-p99 applies only to a search"));
}

TEST_F(MixFile, EachWorkloadHasItsOwnFolderTimesAndHosts) {
  const Mix mix = read(R"(
duration: 2min
storage_dir: data
hosts: a,b
workloads:
  - {workload: scratch, name: First}
  - {workload: scratch, start: 30s, hosts: c, alone: 5s}
  - {workload: scratch, name: third, store: null, alone: no}
events: [{at: 90s, phase: b}, {at: 1min, phase: a}])");
  EXPECT_EQ(mix.members[0].run.options[std::string("--data-dir")].text(),
            absolute_path(folder_ / "data/stoker-m/first"));
  EXPECT_EQ(mix.members[0].run.options[std::string("--hosts")].text(), "a,b");
  EXPECT_EQ(mix.members[0].alone_s, 60);
  EXPECT_EQ(mix.members[1].run.options[std::string("--hosts")].text(), "c");
  EXPECT_EQ(mix.members[1].duration_s, 90);
  EXPECT_EQ(mix.members[1].alone_s, 5);
  EXPECT_EQ(mix.members[2].run.store, "null");
  EXPECT_EQ(mix.members[2].alone_s, 0);
  EXPECT_EQ(mix.events[0].phase, "a");
}

TEST_F(MixFile, TheShippedMixesPlan) {
  Surroundings around;
  around.overrides.set(std::string("--storage-dir"), folder_.path());
  EXPECT_EQ(plan_mix(load_mix("three-consumers", around)).plan.needs.seconds, 600 + 3 * 120);
  unsetenv("FAIL_CONTROLLER");
  EXPECT_THAT(refusal_of([&] { load_mix("ha-failover", around); }),
              HasSubstr("FAIL_CONTROLLER, which is not set"));
  setenv("FAIL_CONTROLLER", "true", 1);
  setenv("RESTORE_CONTROLLER", "true", 1);
  EXPECT_EQ(plan_mix(load_mix("ha-failover", around)).plan.settings["events"].size(), 4);
}

TEST_F(MixFile, HasNoPlaceInASubmission) {
  const Value file = parse_yaml(
      "division: closed\norganization: o\nsystemname: s\nworkloads: [{mix: ha-failover}]", "s.yaml");
  EXPECT_THAT(refusal_of([&] { suite::read_suite(file, "s", folder_.path()); }), HasSubstr("s.yaml:4"));
}

}  // namespace
}  // namespace stoker::mix
