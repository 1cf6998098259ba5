// Workloads with and without a fingerprint, and what regress and compare make of them.
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/explain/diagnosis.h"
#include "reporting/explain/leads.h"
#include "reporting/explain/output.h"
#include "reporting/regress/output.h"
#include "tests/runner/explain/noisy_site.h"
#include "tests/support/support.h"

namespace stoker::explain {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// About three seconds of reading as fast as the readers can.
std::string reading(const std::string& file_size, int files, int readers) {
  return "whatif training retinanet run --data-dir=/d --num-accelerators=1 --params=reader.batch_size=10 "
         "--params=train.computation_time=0.001 --params=train.epochs=1 "
         "--params=dataset.record_length_bytes=" +
         file_size + " --params=dataset.num_files_train=" + std::to_string(files) +
         " --params=reader.read_threads=" + std::to_string(readers);
}
const std::string kLargeFiles = reading("1MiB", 160, 8);
const std::string kSmallFiles = reading("4KiB", 120, 1);
const std::string kSaves =
    "whatif checkpointing llama3-8b run --scale=0.00001 --num-checkpoints-write=3 --num-checkpoints-read=0 "
    "--params=checkpoint.time_between_checkpoints=0";

class TwoSides : public testing::Test {
 protected:
  TwoSides() {
    site_.bytes_per_s = 50 * kMiB;
    site_.iops = 400;
    site_.read_s = 0.01;
    site_.open_s = 0.04;
    site_.flush_s = 0.01;
  }
  Explanation of(const std::string& words, Cause cause, bool with_fingerprints = false) {
    good_ = bad_ = {};
    if (with_fingerprints) site_.fingerprint(good_);
    site_.run(good_, words);
    if (with_fingerprints) site_.fingerprint(bad_, cause);
    site_.run(bad_, words, cause);
    return site_.explain(good_, bad_);
  }
  void night(Operand& side, Cause cause = Cause::none, bool with_fingerprint = true) {
    site_.next_night();
    if (with_fingerprint) site_.fingerprint(side, cause);
    site_.run(side, kLargeFiles, cause);
  }
  std::vector<Contrast> contrasted() {
    pairs_ = pair_up(good_, bad_);
    std::vector<Contrast> contrasts;
    contrasts.reserve(pairs_.size());
    for (const Pair& pair : pairs_) contrasts.push_back(contrast_of(pair, site_.evidence()));
    return contrasts;
  }
  regress::Judgement judged() {
    archive_ = regress::make_archive(good_.named);
    return regress::judge(archive_, {}, {.now = good_.named.back().run.started});
  }

  NoisySite site_{1};
  Operand good_;
  Operand bad_;
  std::vector<Pair> pairs_;
  regress::Archive archive_;
};

TEST_F(TwoSides, AWorkloadAloneShowsOpensFlushesStallsNeighboursAndTheClient) {
  for (const Cause cause : {Cause::opens, Cause::stall, Cause::neighbour, Cause::client, Cause::none}) {
    const Explanation why = of(cause == Cause::opens ? kSmallFiles : kLargeFiles, cause);
    EXPECT_EQ(why.cause, cause) << explanation_text(why);
  }
  // Each flush is a silence of a quarter of a second, but no stall.
  site_.flush_s = 0.2;
  const Explanation why = of(kSaves, Cause::flushes);
  EXPECT_EQ(why.cause, Cause::flushes) << explanation_text(why);
}

TEST_F(TwoSides, AFlushOfMuchDataIsNamedOnlyWithAFingerprint) {
  const std::string large_saves = replace_all(kSaves, "0.00001", "0.001");
  site_.flush_s = 20;
  const Explanation alone = of(large_saves, Cause::flushes);
  EXPECT_EQ(alone.cause, Cause::unclear);
  EXPECT_THAT(alone.sentence, HasSubstr("less bandwidth looks the same"));
  site_.flush_s = 0.01;
  site_.fingerprint(good_);
  site_.fingerprint(bad_, Cause::flushes);
  EXPECT_EQ(site_.explain(good_, bad_).cause, Cause::flushes);
}

TEST_F(TwoSides, ASmallNeighbourIsNotBlamedForALimitThatHadFallenBeforeItCame) {
  night(good_);
  night(bad_, Cause::bandwidth);
  std::vector<Contrast> contrasts = contrasted();
  contrasts.back().disturbances.at(1) = {Cause::neighbour, 0.2, "others moved some"};
  EXPECT_EQ(diagnose(contrasts).at(0).cause, Cause::bandwidth);
  EXPECT_EQ(diagnose({contrasts.back()}).at(0).cause, Cause::neighbour);
}

TEST_F(TwoSides, OnlyAFingerprintTellsBandwidthFromIops) {
  const Explanation alone = of(kLargeFiles, Cause::bandwidth);
  EXPECT_EQ(alone.cause, Cause::unclear);
  EXPECT_THAT(alone.next, HasSubstr("stoker suite fingerprint"));
  const Explanation told = of(kLargeFiles, Cause::bandwidth, true);
  EXPECT_EQ(told.cause, Cause::bandwidth);
  EXPECT_THAT(told.sentence, AllOf(HasSubstr("MiB/s against"), HasSubstr("IOPS and unloaded latency held"),
                                   HasSubstr("training retinanet")));
  site_.iops = 150;
  EXPECT_EQ(of(kLargeFiles, Cause::iops, true).cause, Cause::iops);
}

TEST_F(TwoSides, ACauseThatTheWorkloadCannotFeelIsNotBlamedForIt) {
  night(good_);
  site_.fingerprint(bad_, Cause::flushes);
  site_.run(bad_, kLargeFiles, Cause::bandwidth);
  const Explanation why = site_.explain(good_, bad_);
  EXPECT_EQ(why.cause, Cause::unclear);
  EXPECT_THAT(why.notes, testing::Contains(HasSubstr("Slower flushes")));
}

TEST_F(TwoSides, OfTwoEqualCausesTheWorkloadDecides) {
  night(good_);
  site_.flush_s *= 1.4;
  site_.fingerprint(bad_, Cause::bandwidth);
  EXPECT_THAT(site_.explain(good_, bad_).sentence, AllOf(HasSubstr("unclear"), HasSubstr("flush time")));
  site_.run(bad_, kLargeFiles, Cause::bandwidth);
  EXPECT_EQ(site_.explain(good_, bad_).cause, Cause::bandwidth);
}

TEST_F(TwoSides, ATraitThatFellFarWithinItsNoiseIsNotSaidToHaveHeld) {
  site_.fingerprint(good_);
  site_.fingerprint(bad_, Cause::bandwidth);
  std::vector<Contrast> contrasts = contrasted();
  Change& latency = contrasts.at(2).figures.at(0);
  latency.bad = 1.4 * latency.good;
  latency.noise = 1;
  const std::vector<Diagnosis> found = diagnose(contrasts);
  ASSERT_EQ(found.size(), 2);
  EXPECT_THAT(found[0].sentence, testing::EndsWith("while IOPS held."));
  EXPECT_THAT(found[1].as_note(), testing::StartsWith("Also: unloaded latency is 40% higher"));
}

TEST_F(TwoSides, SwappedSidesOtherSettingsAndOtherLoadsAreSaidPlainly) {
  of(kSmallFiles, Cause::opens);
  const Explanation swapped = site_.explain(bad_, good_);
  EXPECT_EQ(swapped.cause, Cause::none);
  EXPECT_TRUE(swapped.bad_is_faster);

  bad_ = {};
  site_.run(bad_, reading("8KiB", 120, 1), Cause::opens);
  EXPECT_EQ(site_.explain(good_, bad_).cause, Cause::unclear);
  EXPECT_THAT(site_.explain(good_, bad_).sentence, AllOf(HasSubstr("settings differ"), HasSubstr("8192")));
  bad_ = {};
  site_.run(bad_, reading("4KiB", 120, 2));
  EXPECT_THAT(site_.explain(bad_, good_).sentence, AllOf(HasSubstr("loads differ"), HasSubstr("2 → 1")));
  bad_ = {};
  site_.run(bad_, kSaves);
  EXPECT_THAT(refusal_of([&] { site_.explain(good_, bad_); }), HasSubstr("share no workload"));
}

TEST_F(TwoSides, AnotherMethodOrACachedRunIsNotTheStoragesDoing) {
  of(kSmallFiles, Cause::opens);
  for (Operand* side : {&good_, &bad_}) side->named.back().hosts[0]["file_system"] = "nfs4";
  good_.named.back().run.method = 1;
  EXPECT_EQ(site_.explain(good_, bad_).cause, Cause::unclear);
  EXPECT_THAT(site_.explain(good_, bad_).next, HasSubstr("method 1 →"));

  of(kSmallFiles, Cause::opens);
  good_.named.back().findings.push_back(Finding::named("cache_served", "Memory answered."));
  EXPECT_THAT(site_.explain(good_, bad_).sentence, HasSubstr("the good run was served from cache"));
}

TEST_F(TwoSides, RegressExplainsAgainstTheUsualNightEvenWithoutEvidence) {
  for (int usual = 0; usual < 8; ++usual) night(good_, Cause::none, usual >= 6);
  // Its two nights of fingerprints are too few to judge, and cost the workload's history nothing.
  EXPECT_EQ(judged().status, regress::Status::pass);
  EXPECT_THAT(judged().notes, testing::Contains(testing::Field(&Finding::id, "fingerprint_not_judged")));

  night(good_, Cause::bandwidth);
  const regress::Judgement judgement = judged();
  EXPECT_EQ(judgement_json(judgement)["histories"][0]["cause"], "bandwidth");
  for (const auto form : {regress::judgement_text, regress::judgement_markdown, regress::judgement_junit})
    EXPECT_THAT(form(judgement), HasSubstr("Less bandwidth: "));
}

TEST_F(TwoSides, CompareSaysWhyOneSystemIsAhead) {
  for (int repeat = 0; repeat < 3; ++repeat) {
    night(good_, Cause::none, repeat == 0);
    night(bad_, Cause::bandwidth, repeat == 0);
  }
  std::vector<compare::Side> sides = {{.name = "slow", .runs = bad_.named},
                                      {.name = "fast", .runs = good_.named}};
  const auto fingerprints = take_fingerprints(sides);
  compare::Comparison comparison = compare::compare_sides(sides);
  const Json leads = explain_leads(comparison, fingerprints);
  EXPECT_EQ(comparison.headline, "fast is ahead of slow.");
  ASSERT_EQ(leads.size(), 2) << leads;
  EXPECT_EQ(leads[0]["ahead"], "fast");
  EXPECT_EQ(leads[0]["cause"], "bandwidth");
  EXPECT_THAT(comparison.advice,
              testing::Contains(AllOf(HasSubstr("is slow behind fast"), HasSubstr("Less bandwidth"))));
}

}  // namespace
}  // namespace stoker::explain
