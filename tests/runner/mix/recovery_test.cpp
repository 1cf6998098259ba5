// Failovers on the virtual clock, and in made-up evidence with known noise.
#include <random>

#include "engine/base/files.h"
#include "engine/record/interference.h"
#include "engine/storage/io_error.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/describe.h"
#include "reporting/metrics/mix_score.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/metrics/stall_charge.h"
#include "runner/mix/conductor.h"
#include "tests/runner/mix/simulated_stage.h"
#include "tests/support/support.h"

namespace stoker::mix {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using Fault = std::function<Duration(const ModelledOperation& operation, double at_s)>;

/// Of one workload, whose first operation is at 0 s.
Result mix_with_fault(const std::string& workload, const std::string& rest, const Fault& fault) {
  const TemporaryFolder folder;
  write_file(folder / "m.yaml", "storage_dir: /simulated\nworkloads: [{name: w, " + workload + "}]\n" + rest);
  std::optional<TimePoint> origin;
  SimulatedStage stage({.observer = [&](const ModelledOperation& operation) {
    if (!origin) origin = operation.at;
    return fault(operation, to_seconds(operation.at - *origin));
  }});
  return execute_mix(load_mix(folder / "m.yaml"), stage).result;
}

const Json& in_phase(const Result& result, const std::string& key) {
  return lookup(result.metrics, "workloads.w.phases." + key);
}

double seconds_in(const Result& result, const std::string& key) {
  return number_at(result.metrics, "workloads.w.phases." + key);
}

/// One queue that serves 100 requests a second, and a tenth of that from 5 to 13 s.
Fault cut_to_a_tenth() {
  return [free_at_s = 0.0](const ModelledOperation& operation, double at_s) mutable {
    if (operation.kind != ModelledOperation::Kind::read) return Duration();
    free_at_s = std::max(free_at_s, at_s);
    free_at_s += free_at_s >= 5 && free_at_s < 13 ? 0.1 : 0.01;
    return from_seconds(free_at_s - at_s);
  };
}

constexpr const char* kSmallIo = "workload: io, size: 1MiB, datagen: false, ";
constexpr const char* kFailoverAtFive = "duration: 24s\nevents: [{at: 5s, phase: failover}]";

TEST(Recovery, LastsUntilTheBacklogIsGoneThoughNoSloApplies) {
  const Result result = mix_with_fault(kSmallIo + std::string("rate: 40, slos: [p99 < 1s during healthy]"),
                                       kFailoverAtFive, cut_to_a_tenth());
  // The queue grows by 30 a second for 8 s, and shrinks by 60 a second.
  EXPECT_NEAR(seconds_in(result, "failover.recovery_s"), 8 + 4, 1.01);
  EXPECT_EQ(seconds_in(result, "failover.outage_s"), 0);
  EXPECT_THAT(describe_result(result), testing::Not(HasSubstr("no trouble")));
  EXPECT_FALSE(has_finding(result.findings, "event_had_no_effect"));
}

TEST(Recovery, OfAClosedLoopLastsAsLongAsTheCut) {
  const Result result = mix_with_fault(kSmallIo + std::string("depth: 2, slos: [recovery < 5s]"),
                                       kFailoverAtFive, cut_to_a_tenth());
  EXPECT_NEAR(seconds_in(result, "failover.recovery_s"), 8, 1.01);
  EXPECT_EQ(result.verdict, Verdict::fail);
}

Fault failing(ModelledOperation::Kind kind) {
  return [kind](const ModelledOperation& operation, double at_s) {
    if (operation.kind == kind && at_s >= 5 && at_s < 8) throw IoError("the path is down.");
    return Duration(operation.kind == ModelledOperation::Kind::open ? 0ms : 20ms);
  };
}

TEST(IoErrors, AreCountedAndTimedAndAreNoWork) {
  constexpr const char* kRest = "duration: 12s\nevents: [{at: 5s, phase: failover}, {at: 8s, phase: after}]";
  using Kind = ModelledOperation::Kind;
  const std::pair<std::string, Kind> cases[] = {
      {kSmallIo + std::string("depth: 1"), Kind::read},
      {kSmallIo + std::string("depth: 1, read_percent: 0, sync: true"), Kind::sync},
      {"workload: scratch, working_set: 256KiB, num_processes: 1, params: {scratch.file_size: 64KiB}",
       Kind::sync}};
  for (const auto& [workload, kind] : cases) {
    SCOPED_TRACE(workload);
    const Result result = mix_with_fault(workload, kRest, failing(kind));
    EXPECT_EQ(result.verdict, Verdict::fail);
    EXPECT_TRUE(has_finding(result.findings, "io_errors"));
    EXPECT_NEAR(seconds_in(result, "failover.errors_s"), 3, 0.2);
    EXPECT_NEAR(seconds_in(result, "failover.outage_s"), 3, 0.3);
    EXPECT_NEAR(seconds_in(result, "failover.recovery_s"), 3, 0.3);
    // At most ten tries a second, after a few quick ones.
    EXPECT_THAT(seconds_in(result, "failover.errors"), testing::AllOf(testing::Gt(15), testing::Lt(35)));
    EXPECT_LT(seconds_in(result, "failover.bytes_per_s"), seconds_in(result, "healthy.bytes_per_s") / 20);
    EXPECT_GT(seconds_in(result, "after.bytes_per_s"), seconds_in(result, "healthy.bytes_per_s") * 0.9);
  }
}

TEST(IoErrors, ThatAnSloAllowsAreStillNoCleanPass) {
  const Result result = mix_with_fault(kSmallIo + std::string("depth: 1, slos: [errors <= 0 during healthy]"),
                                       "duration: 10s\nevents: [{at: 4s, phase: failover}]",
                                       failing(ModelledOperation::Kind::read));
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_TRUE(has_finding(result.findings, "io_errors_allowed"));
  EXPECT_THAT(mix_headline(result), HasSubstr("errors; outage of 3."));
}

TEST(IoErrors, EndAWorkloadAfterItsTimeout) {
  const Result result = mix_with_fault(kSmallIo + std::string("depth: 1, io_timeout: 2"),
                                       "duration: 10s\nevents: [{at: 4s, phase: failover}]",
                                       failing(ModelledOperation::Kind::read));
  EXPECT_THAT(find_finding(result.findings, Effect::fails)->message, HasSubstr("the path is down"));
  EXPECT_NEAR(number_at(result.metrics, "workloads.w.broke_at_s"), 7, 0.2);
  EXPECT_EQ(in_phase(result, "failover.recovered"), false);
}

/// Writes take 0.1 s, and wait from 5 s until the given time.
Fault writes_frozen_until(double thaw_s) {
  return [thaw_s](const ModelledOperation& operation, double at_s) {
    const bool writes = operation.kind == ModelledOperation::Kind::write;
    return from_seconds(!writes ? 0.001 : at_s >= 5 ? std::max(thaw_s - at_s, 0.1) : 0.1);
  };
}

TEST(Outage, IsNotProjectedWithAScaledSave) {
  constexpr const char* kSaves = "workload: checkpointing, model: llama3-8b, scale: 0.000001, pause: 1s";
  const Result calm = mix_with_fault(kSaves, kFailoverAtFive, writes_frozen_until(0));
  EXPECT_THAT(describe_result(calm), HasSubstr("longest burst, projected"));
  // Else `compare` would project the other side's outage by this side's rule.
  EXPECT_TRUE(qualifying_keys(calm)["projected"].empty());
  const Result steady = mix_with_fault(kSaves, "duration: 5s", writes_frozen_until(0));
  EXPECT_FALSE(qualifying_keys(steady)["projected"].empty());
  const Result frozen = mix_with_fault(kSaves, kFailoverAtFive, writes_frozen_until(13));
  EXPECT_THAT(describe_result(frozen), HasSubstr("longest burst at scale"));
  EXPECT_TRUE(qualifying_keys(frozen)["projected"].empty());
}

TEST(Outage, OfWritesAloneIsCalledSo) {
  const Result result = mix_with_fault(kSmallIo + std::string("rate: 10, read_percent: 50, max_depth: 256"),
                                       kFailoverAtFive, writes_frozen_until(11));
  EXPECT_THAT(describe_result(result), HasSubstr("no write finished"));
}

constexpr int kMadeUpSeconds = 120;

/// About 1,000 queries a second in about 2 ms. `slowdown` divides the one and multiplies the other.
MemberRecord noisy_search(uint64_t seed, double noise, const std::function<double(int)>& slowdown) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> wander(0, noise);
  RankEvidence rank = {.phases = {{.duration_s = kMadeUpSeconds}}};
  for (int second = 0; second < kMadeUpSeconds; ++second) {
    const double factor = slowdown(second) * std::exp(wander(random));
    const auto queries = static_cast<uint64_t>(1000 / factor);
    Interval interval = {.read_bytes = 4096 * queries, .work = queries};
    interval.latency.record(from_seconds(0.002 * factor));
    for (uint64_t count = 2; count <= queries; count *= 2)
      interval.latency.merge(Histogram(interval.latency));
    rank.series.add(second, interval);
  }
  return {.name = "w",
          .duration_s = kMadeUpSeconds,
          .together = Evidence{.run = {.workload = "vectordb", .store = "null"}, .ranks = {rank}}};
}

/// A save every 20 s from `first_s` on, whose fsync is a stall of half its length.
MemberRecord saves_of(const std::string& name, int first_s, const std::function<double(int)>& length_s) {
  RankEvidence rank;
  for (int at = first_s; at < kMadeUpSeconds; at += 20) {
    const auto start_s = static_cast<double>(at - first_s);
    rank.phases.push_back({.start_s = start_s, .duration_s = length_s(at), .write_bytes = 1'000'000'000});
    rank.stalls.push_back({start_s + length_s(at) / 2, 2});
  }
  return {.name = name,
          .start_s = static_cast<double>(first_s),
          .duration_s = static_cast<double>(kMadeUpSeconds - first_s),
          .together = Evidence{.run = {.workload = "checkpointing"}, .ranks = {rank}}};
}

EventRecord command_at(double at_s, const std::string& phase, int round = 0) {
  return {.at_s = at_s, .phase = phase, .run = {"fail", at_s, at_s + 0.1, 0}, .entry = 1, .round = round};
}

Result judged(std::vector<MemberRecord> members,
              std::vector<EventRecord> events = {command_at(50, "failover")},
              int format = Record{}.format_version) {
  const Record record = {format, kMadeUpSeconds, 10, std::move(members), std::move(events)};
  return assess({.run = {.division = Division::whatif,
                         .workload = kWorkloadName,
                         .action = Action::run,
                         .store = "null"},
                 .ranks = {{.workload = record}}});
}

class RecoveryInNoise : public testing::TestWithParam<double> {};
INSTANTIATE_TEST_SUITE_P(Shares, RecoveryInNoise, testing::Values(0.02, 0.1, 0.25));

TEST_P(RecoveryInNoise, FindsNoTroubleWhereThereIsNone) {
  for (uint64_t seed = 1; seed <= 6; ++seed) {
    // A lone bad second, long after the event, is noise too.
    const Result result = judged({noisy_search(seed, GetParam(), [](int at) { return at == 90 ? 20 : 1; })});
    EXPECT_EQ(seconds_in(result, "failover.recovery_s"), 0) << seed;
    EXPECT_TRUE(has_finding(result.findings, "event_had_no_effect")) << seed;
  }
}

TEST(Recovery, AnEventInAPauseOfTheClientIsNotSimplyCalledHarmless) {
  MemberRecord search = noisy_search(1, 0.02, [](int) { return 1; });
  EXPECT_THAT(describe_result(judged({search})), testing::Not(HasSubstr("may hide")));
  search.together.value().ranks[0].phases[0].interference = Interference{.pauses = {{50, 2}}};
  const Result paused = judged({search});
  const auto idle = std::ranges::find(paused.findings, "event_had_no_effect", &Finding::id);
  ASSERT_NE(idle, paused.findings.end());
  EXPECT_THAT(idle->message, HasSubstr("the client was paused: they may hide an effect"));
}

TEST(Recovery, APauseOfTheClientVoidsOnlyAnEventThatItTouches) {
  for (const auto& [from_s, length_s, unseen] :
       {std::tuple(45.0, 20.0, true), {52, 2, true}, {52, 0.5, false}, {30, 5, false}, {70, 5, false}}) {
    MemberRecord search = noisy_search(1, 0.02, [](int) { return 1; });
    search.together.value().ranks[0].phases[0].interference = Interference{.pauses = {{from_s, length_s}}};
    const Result result = judged({search});
    EXPECT_EQ(has_finding(result.findings, "event_unseen"), unseen) << from_s;
    EXPECT_EQ(result.verdict, unseen ? Verdict::invalid : Verdict::pass) << from_s;
  }
}

TEST_P(RecoveryInNoise, FindsTheEndOfTrouble) {
  for (uint64_t seed = 2; seed <= 7; ++seed) {
    const int length = 5 * static_cast<int>(seed) - 7;
    const auto slowdown = [&](int at) { return at >= 50 && at < 50 + length ? 4 : 1; };
    EXPECT_NEAR(seconds_in(judged({noisy_search(seed, GetParam(), slowdown)}), "failover.recovery_s"), length,
                2);
  }
}

TEST(Recovery, FromAFewNoisyHealthySecondsIsUnknownRatherThanTrouble) {
  int alarms = 0;
  for (uint64_t seed = 1; seed <= 60; ++seed) {
    const Result result =
        judged({noisy_search(seed, 0.25, [](int) { return 1; })}, {command_at(4, "failover")});
    alarms += lookup(result.metrics, "workloads.w.trouble").empty() ? 0 : 1;
  }
  EXPECT_LE(alarms, 2);
  const Result real = judged({noisy_search(1, 0.25, [](int at) { return at >= 4 && at < 14 ? 4 : 1; })},
                             {command_at(4, "failover")});
  EXPECT_NEAR(seconds_in(real, "failover.recovery_s"), 10, 2);
}

TEST(Recovery, IsNotJudgedByAnSloThatWasMissedWhileHealthy) {
  MemberRecord search = noisy_search(1, 0, [](int) { return 1; });
  search.slos = {"p99 < 1ms"};
  const Result result = judged({search}, {command_at(1, "failover")});
  EXPECT_FALSE(has_finding(result.findings, "not_recovered"));
  EXPECT_TRUE(has_finding(result.findings, "no_healthy_level"));
}

TEST(Recovery, ThatNeverComesIsSaidSo) {
  const Result result = judged({noisy_search(1, 0.05, [](int at) { return at >= 50 ? 1.5 : 1; })});
  EXPECT_EQ(in_phase(result, "failover.recovered"), false);
  EXPECT_TRUE(has_finding(result.findings, "not_recovered"));
  EXPECT_NEAR(seconds_in(result, "failover.cost.work_per_s"), 333, 20);
  EXPECT_THAT(describe_result(result), HasSubstr("never"));
}

TEST(Recovery, ToALevelThatIsBarelyToleratedCounts) {
  const auto slowdown = [](int at) { return at >= 115 ? 1.17 : at >= 110 ? 10 : 1; };
  const Result result = judged({noisy_search(1, 0, slowdown)}, {command_at(110, "failover")});
  EXPECT_EQ(seconds_in(result, "failover.recovery_s"), 5);
}

TEST(Recovery, IsNotPutOffByANeighboursSavesOrByTheirFsyncs) {
  const auto in_saves = [](int at) { return at % 20 < 4 ? 5 : 1; };
  const MemberRecord saves = saves_of("saves", 0, [](int) { return 4; });
  const Result result = judged({noisy_search(1, 0.05, in_saves), saves});
  EXPECT_EQ(seconds_in(result, "failover.recovery_s"), 0);
  EXPECT_EQ(number_at(result.metrics, "workloads.saves.phases.failover.recovery_s"), 0);
  EXPECT_EQ(number_at(result.metrics, "outage_s"), 0);

  const auto and_a_fault = [&](int at) { return at >= 50 && at < 57 ? 3 : in_saves(at); };
  EXPECT_EQ(seconds_in(judged({noisy_search(1, 0.05, and_a_fault), saves}), "failover.recovery_s"), 7);
}

TEST(Recovery, OfSavesLastsToTheEndOfTheLastSlowOne) {
  const Result result = judged({saves_of("w", 0, [](int at) { return at == 60 ? 10 : 4; })});
  EXPECT_EQ(seconds_in(result, "failover.recovery_s"), 20);
}

TEST(Recovery, IsUnknownWithoutAHealthyLevel) {
  const MemberRecord steady = noisy_search(1, 0.05, [](int) { return 1; });
  const Result at_once = judged({steady}, {command_at(0, "failover")});
  EXPECT_TRUE(in_phase(at_once, "failover.recovered").is_null());
  EXPECT_TRUE(has_finding(at_once.findings, "no_healthy_level"));
  EXPECT_THAT(describe_result(at_once), testing::Not(HasSubstr("no trouble")));

  // Saves that begin after the event may be what slows it.
  const auto in_saves = [](int at) { return at >= 60 && at % 20 < 4 ? 5 : 1; };
  const Result late = judged({noisy_search(1, 0.05, in_saves), saves_of("saves", 60, [](int) { return 4; })});
  EXPECT_TRUE(in_phase(late, "failover.recovered").is_null());
}

TEST(Recovery, OfAnOlderResultStillGoesByItsSlos) {
  const MemberRecord search = noisy_search(1, 0, [](int at) { return at >= 50 && at < 58 ? 10 : 1; });
  EXPECT_EQ(seconds_in(judged({search}, {command_at(50, "failover")}, 2), "failover.recovery_s"), 0);
}

TEST(Repeats, GiveTheSpreadOfOutagesAndRecoveries) {
  MemberRecord search = noisy_search(1, 0, [](int at) { return at >= 60 && at < 69 ? 3 : 1; });
  search.together->ranks[0].stalls = {{40.05, 1.5}, {60.05, 4.25}, {80.05, 0.5}};
  const Result result =
      judged({search}, {command_at(40, "failover", 1), command_at(60, "", 2), command_at(80, "", 3)});
  const Json& rounds = lookup(result.metrics, "workloads.w.repeats.failover");
  EXPECT_NEAR(number_at(rounds, "outage_s.min"), 0.5, 1e-9);
  EXPECT_NEAR(number_at(rounds, "outage_s.p50"), 1.5, 1e-9);
  EXPECT_NEAR(number_at(rounds, "outage_s.max"), 4.25, 1e-9);
  EXPECT_EQ(number_at(rounds, "recovery_s.max"), 9);
  EXPECT_EQ(seconds_in(result, "failover.recovery_s"), 9);
}

TEST(Repeats, InQuickSuccessionEachHaveTheirOwnRecovery) {
  const auto slowdown = [](int at) { return at >= 40 && at < 52 && at % 4 < 2 ? 10 : 1; };
  const Result result = judged({noisy_search(1, 0.02, slowdown)},
                               {command_at(40, "failover", 1), command_at(44, "", 2), command_at(48, "", 3)});
  EXPECT_EQ(lookup(result.metrics, "workloads.w.repeats.failover.recovery_s.each"), Json({2, 2, 2}));
}

}  // namespace
}  // namespace stoker::mix
