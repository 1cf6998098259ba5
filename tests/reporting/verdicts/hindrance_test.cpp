// Made-up evidence of a client that was held back, and of a device that others used.
#include "reporting/metrics/hindrance.h"

#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "engine/record/interference.h"
#include "engine/record/mix_evidence.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/stall_charge.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/validation/run_checks.h"
#include "tests/workloads/training/epochs.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Ten seconds on ext4 in which a nearly idle client wrote `own` bytes and the device wrote `counted`.
Evidence writing(uint64_t own, uint64_t counted, const Interference& seen = {}) {
  const Phase phase = {.duration_s = 10,
                       .write_bytes = own,
                       .counter = "device sda",
                       .device_read_bytes = 0,
                       .device_write_bytes = counted,
                       .own_device_read_bytes = 0,
                       .cpu_s = 1,
                       .interference = seen};
  return {.run = {.division = Division::whatif, .store = "file"},
          .ranks = {{.host = {.name = "a", .cores = 4}, .file_system = "ext4", .phases = {phase}}}};
}

std::vector<std::string> causes_of(const Evidence& evidence, bool demand_met = false,
                                   const Company& company = {}) {
  std::vector<std::string> ids;
  for (const Finding& finding : hindrance_of(evidence, demand_met, company).findings)
    ids.push_back(finding.id);
  return ids;
}

TEST(OtherTraffic, IsNamedWithItsShareOfTheDevice) {
  const Hindrance hindrance = hindrance_of(writing(kGiB, 4 * kGiB));
  EXPECT_THAT(hindrance.findings.at(0).message,
              HasSubstr("device sda carried 4.00 GiB while Stoker moved 1.00 GiB"));
  EXPECT_DOUBLE_EQ(hindrance.share, 0.75);
  Evidence read_by_another = writing(kGiB, kGiB);
  read_by_another.ranks[0].phases[0].device_read_bytes = kGiB;
  EXPECT_THAT(causes_of(read_by_another), ElementsAre("other_traffic"));
}

TEST(OtherTraffic, IsNotTheFileSystemsOwn) {
  EXPECT_THAT(causes_of(writing(kMiB, 20 * kMiB)), IsEmpty());
  Evidence doubled = writing(kGiB, 2 * kGiB);
  EXPECT_THAT(causes_of(doubled), ElementsAre("other_traffic"));
  doubled.ranks[0].inventory = {{"mounts", {{"/mnt", {{"options", "rw,data=journal"}}}}}};
  EXPECT_THAT(causes_of(doubled), IsEmpty());
  Evidence mirrored = writing(kGiB, 3 * kGiB);
  mirrored.ranks[0].file_system = "btrfs";
  EXPECT_THAT(causes_of(mirrored), IsEmpty());
  Evidence with_parity = writing(kGiB, 3 * kGiB);
  with_parity.ranks[0].phases[0].counter = "device sda+sdb+sdc+sdd";
  with_parity.ranks[0].phases[0].device_read_bytes = 3 * kGiB;
  EXPECT_THAT(causes_of(with_parity), IsEmpty());
  Evidence synced = writing(40 * kMiB, 400 * kMiB);
  synced.ranks[0].latencies["sync"] = repeated_sample(0.001, 10'000);
  EXPECT_THAT(causes_of(synced), IsEmpty());
}

TEST(OtherTraffic, IsNotStokersOwn) {
  Evidence read_ahead = writing(kGiB, kGiB);
  read_ahead.ranks[0].phases[0].device_read_bytes = read_ahead.ranks[0].phases[0].own_device_read_bytes =
      kGiB;
  EXPECT_THAT(causes_of(read_ahead), IsEmpty());
  EXPECT_THAT(causes_of(writing(kGiB, 3 * kGiB, {.unflushed_bytes = 2 * kGiB})), IsEmpty());
  // A server does the I/O.
  EXPECT_THAT(causes_of(writing(0, kGiB)), IsEmpty());

  Evidence containers = writing(kGiB, 2 * kGiB);
  containers.ranks[0].inventory["volatile"]["boot_id"] = "one";
  containers.ranks.push_back(containers.ranks[0]);
  containers.ranks[1].host.name = "b";
  EXPECT_THAT(causes_of(containers), IsEmpty());
  containers.ranks[1].inventory["volatile"]["boot_id"] = "another";
  EXPECT_THAT(causes_of(containers), ElementsAre("other_traffic"));

  const Evidence member = writing(kGiB, 4 * kGiB);
  const Evidence neighbour = writing(3 * kGiB, 4 * kGiB);
  EXPECT_THAT(causes_of(member, false, {.runs = {&member, &neighbour}}), IsEmpty());
  EXPECT_THAT(causes_of(member, false, {.expects_traffic = true}), IsEmpty());
}

std::string starvation_with(const Interference& seen) {
  const Hindrance hindrance = hindrance_of(writing(kGiB, kGiB, seen));
  const Finding* starved = find_finding(hindrance.findings, kClientStarved);
  return starved == nullptr ? "" : starved->message;
}

TEST(Starvation, IsNamedByItsCause) {
  EXPECT_THAT(starvation_with({.run_queue_s = 3, .host_cpu_s = 30}),
              HasSubstr("other programs used for 30%"));
  EXPECT_THAT(starvation_with({.run_queue_s = 6, .throttled_s = 3}),
              HasSubstr("CPU quota held Stoker back for 60%"));
  EXPECT_THAT(starvation_with({.stolen_s = 2.5}), HasSubstr("hypervisor took the cores away for 25%"));
}

TEST(Starvation, IsNotALittleWaitingNorWaitingForItself) {
  EXPECT_THAT(causes_of(writing(kGiB, kGiB, {.run_queue_s = 1, .stolen_s = 1, .host_cpu_s = 30})), IsEmpty());
  EXPECT_THAT(causes_of(writing(kGiB, kGiB, {.run_queue_s = 3, .host_cpu_s = 1})), IsEmpty());
  EXPECT_THAT(causes_of(writing(kGiB, kGiB, {.run_queue_s = 5, .host_cpu_s = 1})),
              ElementsAre("client_limited"));
  EXPECT_THAT(causes_of(writing(kGiB, kGiB, {.run_queue_s = 3, .host_cpu_s = 30}), true), IsEmpty());
}

TEST(Pause, IsNoStallButAStallAroundItStays) {
  RankEvidence rank = writing(kGiB, kGiB, {.pauses = {{1, 2}, {6, 0.5}}}).ranks[0];
  rank.stalls = {{0.99, 2.05}, {4, 5}};
  rank.longest_stall_s = 5;
  discount_pauses(rank);
  ASSERT_EQ(rank.stalls.size(), 1);
  EXPECT_DOUBLE_EQ(rank.stalls[0].start_s, 4);
  EXPECT_DOUBLE_EQ(rank.stalls[0].length_s, 4.5);
  EXPECT_DOUBLE_EQ(rank.longest_stall_s, 4.5);
}

/// A simulated run, as if on a real store that the counters vouch for, with each phase held up for this
/// share.
Evidence held_up(const std::string& words, const StoreModel& store, double share) {
  Evidence evidence = simulate(words, store).evidence;
  evidence.run.store = "object";
  for (Phase& phase : evidence.ranks[0].phases) {
    phase.cpu_s = 0;
    phase.interference = Interference{.stopped_s = share * phase.duration_s};
  }
  return evidence;
}

TEST(HeldUp, APassStandsAsALowerBoundInEveryDivision) {
  Evidence evidence = held_up("whatif checkpointing llama3-8b run --scale=0.01", {.bytes_per_s = 1e8}, 0.5);
  for (Division division : {Division::whatif, Division::open, Division::closed}) {
    evidence.run.division = division;
    const Result result = assess(evidence);
    EXPECT_EQ(result.verdict, Verdict::pass);
    EXPECT_EQ(result.findings.at(0).id, "client_paused");
    EXPECT_EQ(verdict_badge(result), "MEASURED, AT LEAST");
    EXPECT_EQ(flaw_of(result), Flaw::client_limited);
    EXPECT_EQ(check_storage_measured(result, false).status, Ruling::Status::pass);
  }
}

TEST(HeldUp, AMissIsInvalidOnlyIfThatExplainsIt) {
  const auto verdict = [](const std::string& words, const StoreModel& store, double share) {
    return assess(held_up(words, store, share)).verdict;
  };
  const std::string epoch = training::toy_epoch(1, 100, "");
  const StoreModel half = {.bytes_per_s = 50 * 322'624};
  EXPECT_EQ(verdict(epoch, half, 0), Verdict::fail);
  EXPECT_EQ(verdict(epoch, half, 0.25), Verdict::fail);
  EXPECT_EQ(verdict(epoch, half, 0.5), Verdict::invalid);

  const std::string queries =
      "whatif vectordb run --storage-root=/d --distribution=synthetic --runtime=5 --arrival-rate=5000";
  const StoreModel slow = {.read_time = 1ms};
  EXPECT_EQ(verdict(queries, slow, 0.25), Verdict::fail);
  EXPECT_EQ(verdict(queries, slow, 0.999), Verdict::invalid);

  const std::string users =
      "whatif kvcache run --cache-dir=/d --mode=returning --trials=1 --duration=20 "
      "--params=classes.interactive.p95=1ms";
  EXPECT_EQ(verdict(users, {.bytes_per_s = 1e10}, 0.25), Verdict::fail);
  EXPECT_EQ(verdict(users, {.bytes_per_s = 1e10}, 1), Verdict::invalid);
}

TEST(UnevenStart, LeavesAShortEpochUndecidedAndFailsAWholeOne) {
  const auto started_unevenly = [](int steps) {
    Evidence evidence = simulate(training::toy_epoch(2, steps, ""), {}).evidence;
    for (Json& times : evidence.ranks[0].workload["epochs"][0]) times["first_barrier_s"] = 0.05 * steps;
    return assess(evidence);
  };
  EXPECT_EQ(started_unevenly(4).verdict, Verdict::invalid);
  EXPECT_THAT(training::finding_text(started_unevenly(4), "epoch_too_short"), HasSubstr("first batches"));
  EXPECT_EQ(started_unevenly(500).verdict, Verdict::fail);
}

/// A minute of queries of 1 ms, but of 3 s in these seconds, with a client that was paused from 21 to 24 s.
Verdict paused_mix(const std::vector<int>& slow_seconds) {
  RankEvidence rank = {.phases = {{.duration_s = 60,
                                   .cpu_s = 1,
                                   .interference = Interference{.pauses = {{21, 3}}, .longest_delay_s = 3}}}};
  for (int second = 0; second < 60; ++second) {
    const double latency_s = std::ranges::count(slow_seconds, second) > 0 ? 3 : 0.001;
    rank.series.add(second, {.read_bytes = 1000, .work = 100, .latency = repeated_sample(latency_s, 100)});
  }
  const mix::MemberRecord member = {.name = "search",
                                    .duration_s = 60,
                                    .slos = {"p99 < 2ms"},
                                    .together = Evidence{.run = {.workload = "vectordb"}, .ranks = {rank}}};
  const mix::Record record = {.duration_s = 60, .window_s = 5, .members = {member}};
  return assess({.run = {.division = Division::whatif,
                         .workload = "mix",
                         .action = Action::run,
                         .store = "object"},
                 .ranks = {{.workload = record}}})
      .verdict;
}

TEST(HeldUp, APauseExcusesOnlyTheWindowsNearIt) {
  EXPECT_EQ(paused_mix({}), Verdict::pass);
  EXPECT_EQ(paused_mix({24}), Verdict::invalid);
  EXPECT_EQ(paused_mix({24, 52}), Verdict::fail);
}

TEST(CachedRun, IsInvalidWithItsFiguresUnlessAWhatIfRunAskedForIt) {
  Evidence evidence = simulate(training::toy_epoch(1, 20, "")).evidence;
  EXPECT_EQ(assess(evidence).verdict, Verdict::pass);
  evidence.ranks[0].findings.push_back({kCacheServed, ""});
  EXPECT_EQ(assess(evidence).verdict, Verdict::invalid);
  EXPECT_DOUBLE_EQ(number_at(assess(evidence).metrics, "au_percent"), 100);
  evidence.run = simulate(training::toy_epoch(1, 20, "--cache-control=none")).evidence.run;
  EXPECT_EQ(assess(evidence).verdict, Verdict::pass);
  evidence.run.store = "object";
  EXPECT_EQ(flaw_of(assess(evidence)), Flaw::cache_served);
  evidence.run.division = Division::open;
  EXPECT_EQ(assess(evidence).verdict, Verdict::invalid);
}

TEST(Effects, DecideTheVerdictAndTheFlawOfEveryKind) {
  for (const FindingKind* kind : finding_kinds()) {
    if (kind == &kStorageNotReal || kind == &kCacheNotEmptied || kind == &kMissExplained) continue;
    Evidence evidence = writing(kGiB, kGiB);
    evidence.run.store = "object";
    evidence.ranks[0].findings.push_back({*kind, ""});
    const Result result = assess(evidence);
    const Effect effect = kind->effect;
    EXPECT_EQ(result.verdict, effect == Effect::voids   ? Verdict::invalid
                              : effect == Effect::fails ? Verdict::fail
                                                        : Verdict::pass)
        << kind->id;
    EXPECT_EQ(flaw_of(result) == Flaw::none, effect == Effect::informs || effect == Effect::fails)
        << kind->id;
    EXPECT_EQ(is_lower_bound(result), effect == Effect::bounds) << kind->id;
  }
}

TEST(VerdictWord, IsPassOnlyForACriterionThatWasMet) {
  const auto word = [](const std::string& words) {
    return verdict_word(simulate(words, {.bytes_per_s = 1e10}).result);
  };
  EXPECT_EQ(word(training::toy_epoch(1, 20, "")), "pass");
  EXPECT_EQ(word("whatif training retinanet run --data-dir=/d --params=dataset.num_files_train=96 "
                 "--params=train.computation_time=0"),
            "measured");
  EXPECT_EQ(word("whatif training retinanet datagen --data-dir=/d --params=dataset.num_files_train=9"),
            "done");
  EXPECT_EQ(word("whatif checkpointing llama3-8b run --scale=0.0001"), "measured");
  const std::string queries = "whatif vectordb run --storage-root=/d --distribution=synthetic --runtime=1";
  EXPECT_EQ(word(queries), "measured");
  EXPECT_EQ(word(queries + " --arrival-rate=100"), "pass");
  const std::string users = "whatif kvcache run --cache-dir=/d --mode=returning --trials=1 --duration=20";
  EXPECT_EQ(word(users), "measured");
  EXPECT_EQ(word(users + " --params=classes.interactive.p95=1000s"), "pass");
}

}  // namespace
}  // namespace stoker
