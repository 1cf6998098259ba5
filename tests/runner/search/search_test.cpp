#include "reporting/metrics/search.h"

#include <fmt/core.h>
#include <rapidcheck.h>

#include <algorithm>
#include <memory>

#include "reporting/metrics/assess.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"
#include "workloads/common/search.h"

namespace stoker::search {
namespace {

using std::chrono::milliseconds;
using testing::HasSubstr;

/// An accelerator reads 4 files of 1 MB every 0.1 s, with 4 readers.
constexpr double kDemand = 40e6;
const std::string kTraining =
    "whatif training unet3d search --probe-time=2 --params=dataset.record_length_bytes=1000000 "
    "--params=dataset.record_length_bytes_stdev=0 --params=reader.batch_size=4 "
    "--params=train.computation_time=0.1";
const std::string kUsers = "whatif kvcache search --scale=0.001 --probe-time=20 --max-p99=200ms";
const std::string kQueries =
    "whatif vectordb DISKANN search --storage-root=/v --distribution=synthetic --num-vectors=20000 "
    "--dimension=128 "
    "--search-ef=16 --probe-time=2 --max-p99=100ms";

Result search_training(const StoreModel& model, const std::string& flags = "--max-accelerators=16") {
  return simulate(kTraining + " " + flags, model).result;
}

TEST(TrainingSearch, FindsWhatALinkCarriesAndBlamesBandwidth) {
  for (const auto& [link, most] : {std::pair(1.2, 1), {2.0, 2}, {2.3, 2}, {2.6, 2}, {2.8, 3}, {10.5, 11}}) {
    const Result result = search_training({.bytes_per_s = link * kDemand});
    EXPECT_EQ(result.verdict, Verdict::pass);
    EXPECT_EQ(result.metrics["max_accelerators"], most) << link;
    EXPECT_EQ(result.metrics["limited_by"], "bandwidth") << link;
    EXPECT_NEAR(number_at(result.metrics, "fractional_accelerators"), link, 0.01 * link);
  }
}

TEST(TrainingSearch, ThePrefetchOfAnEpochOfFortyStepsPassesNoLoad) {
  // Three accelerators on this link have an AU of 88%, and 40 steps with 4 read ahead show over 90%.
  const Result result =
      search_training({.bytes_per_s = 2.65 * kDemand}, "--params=dataset.num_files_train=480");
  EXPECT_EQ(result.metrics["max_accelerators"], 2);
  EXPECT_EQ(result.metrics["limited_by"], "bandwidth");
  const Json& third = result.metrics["curve"].at(2);
  EXPECT_GT(number_at(third, "value"), 90);
  EXPECT_NEAR(number_at(third, "sustained_au_percent"), 100 * 2.65 / 3, 1);
}

TEST(TrainingSearch, AProbeTooShortToTellIsRunAgainLonger) {
  // Four readers keep up an AU of 95, but only 87 over 22 steps, whose last two they read alone.
  const Result result =
      search_training({.open_time = milliseconds(105)}, "--max-accelerators=2 --probe-time=2.15");
  EXPECT_EQ(result.metrics["max_accelerators"], 2);
  for (const Json& point : result.metrics["curve"]) EXPECT_EQ(point["passed"], true);
}

TEST(TrainingSearch, RatesASystemTooSmallForOneAccelerator) {
  const Result result = search_training({.bytes_per_s = 0.4 * kDemand});
  EXPECT_EQ(result.verdict, Verdict::fail);
  EXPECT_EQ(result.metrics["max_accelerators"], 0);
  EXPECT_EQ(result.metrics["limited_by"], "bandwidth");
  EXPECT_NEAR(number_at(result.metrics, "saturated_bytes_per_s"), 0.4 * kDemand, 0.004 * kDemand);
}

TEST(TrainingSearch, TellsSlowOpensFromSlowReads) {
  const Result opens = search_training({.open_time = milliseconds(200), .bytes_per_s = 8 * kDemand});
  EXPECT_EQ(opens.metrics["max_accelerators"], 0);
  EXPECT_EQ(opens.metrics["limited_by"], "opens");
  const Result reads = search_training({.read_time = milliseconds(200), .bytes_per_s = 8 * kDemand});
  EXPECT_EQ(reads.metrics["max_accelerators"], 0);
  EXPECT_EQ(reads.metrics["limited_by"], "latency");
}

TEST(TrainingSearch, BlamesIopsWhereRequestsAreSmall) {
  // The storage answers 100 requests of 4 KiB a second.
  const Result result = search_training({.bytes_per_s = 100 * 4096},
                                        "--max-accelerators=16 --params=dataset.record_length_bytes=4KiB");
  EXPECT_EQ(result.metrics["limited_by"], "iops");
  EXPECT_THAT(find_finding(result.findings, kLimitFound)->message, HasSubstr("The limit is IOPS"));
}

TEST(TrainingSearch, SaysWhenItRanOutOfLoadsOrOfData) {
  const Result capped = search_training({.bytes_per_s = 10 * kDemand}, "--max-accelerators=3");
  EXPECT_EQ(capped.metrics["max_accelerators"], 3);
  EXPECT_EQ(capped.metrics["limited_by"], "flag");
  EXPECT_THAT(search_headline(capped), HasSubstr("at least 3"));
  EXPECT_NEAR(number_at(capped.metrics, "fractional_accelerators"), 10, 0.1);

  const Result starved =
      search_training({.bytes_per_s = 10 * kDemand}, "--params=dataset.num_files_train=128");
  EXPECT_EQ(starved.metrics["max_accelerators"], 4);
  EXPECT_EQ(starved.metrics["limited_by"], "dataset");
}

TEST(TrainingSearch, ConfirmsItsAnswerAndFailsTheNextLoad) {
  const Result result = search_training({.read_time = milliseconds(20), .bytes_per_s = 6.5 * kDemand});
  ASSERT_EQ(result.metrics["max_accelerators"], 7);
  for (const Json& point : result.metrics["curve"]) {
    EXPECT_EQ(point["passed"], point["load"] <= 7) << point;
    EXPECT_EQ(point["confirming"], point["load"] == 7) << point;
  }
  EXPECT_EQ(result.metrics["curve"].back()["load"], 8);
}

TEST(TrainingSearch, AProbeThatBreaksLeavesNoNumber) {
  const Result result = search_training({.bytes_per_s = 2 * kDemand, .fail_at = 300});
  EXPECT_EQ(result.verdict, Verdict::error);
  EXPECT_FALSE(lookup_number(result.metrics, "max_accelerators"));
}

TEST(TrainingSearch, ItsEvidenceAloneGivesTheSameResult) {
  const Execution done = simulate(kTraining + " --max-accelerators=4", {.bytes_per_s = 2.3 * kDemand});
  EXPECT_EQ(assess(Json(done.evidence).get<Evidence>()).metrics, done.result.metrics);
}

TEST(UserSearch, AFasterLinkServesMoreUsersWithinTheTarget) {
  std::vector<double> users;
  for (const double link : {16e6, 64e6}) {
    const Result result = simulate(kUsers, {.bytes_per_s = link}).result;
    EXPECT_EQ(result.metrics["limited_by"], "bandwidth");
    EXPECT_LE(number_at(result.metrics, "latency_s.cache_wait.p99"), 0.2);
    for (const Json& point : result.metrics["curve"]) {
      // The confirmation is the probes' own load, so here it cannot overturn them.
      EXPECT_EQ(point["confirming"], point["load"] == result.metrics["max_users"]) << point;
    }
    users.push_back(number_at(result.metrics, "max_users"));
  }
  EXPECT_GT(users[0], 0);
  EXPECT_GT(users[1], 1.5 * users[0]);
}

/// The same store, but for one of a search's runs, counted from 0, in which transfers take 0.3 s longer.
/// Each run starts its own clock, which is how they are told apart.
StoreModel with_stray(StoreModel model, size_t stray) {
  model.observer = [stray, run = std::make_shared<size_t>(0),
                    latest = std::make_shared<TimePoint>()](const ModelledOperation& operation) {
    if (operation.at < *latest) ++*run;
    *latest = operation.at;
    using enum ModelledOperation::Kind;
    const bool transfers = operation.kind == read || operation.kind == write;
    return *run == stray && transfers ? milliseconds(300) : Duration();
  };
  return model;
}

SearchEvidence record_of(const Execution& done) { return done.evidence.ranks.at(0).workload; }

/// Slows each probe of these kinds in turn, and expects the answer of the undisturbed search.
void expect_no_stray_to_move(const std::string& words, const StoreModel& model, const char* key,
                             const std::vector<std::string>& kinds) {
  const Execution calm = simulate(words, model);
  const std::vector<Probe> probes = record_of(calm).probes;
  const double answer = number_at(calm.result.metrics, key);
  ASSERT_GT(answer, 0);
  int strays = 0;
  for (size_t i = 0; i < probes.size(); ++i) {
    if (!probes[i].passed || std::ranges::count(kinds, probes[i].kind) == 0) continue;
    const Execution disturbed = simulate(words, with_stray(model, i));
    strays += static_cast<int>(std::ranges::count(disturbed.result.findings, "stray_miss", &Finding::id));
    EXPECT_NEAR(number_at(disturbed.result.metrics, key), answer, 0.02 * answer) << "probe " << i;
    if (!kIsOptimised && strays >= 2) break;
  }
  EXPECT_GE(strays, 2);
}

TEST(TrainingSearch, OneStrayProbeMovesNoAnswer) {
  expect_no_stray_to_move(kTraining + " --max-accelerators=8",
                          {.read_time = milliseconds(50), .bytes_per_s = 4.2 * kDemand}, "max_accelerators",
                          {kRamp, kProbe, kConfirm});
}

TEST(UserSearch, OneStrayProbeMovesNoAnswer) {
  expect_no_stray_to_move("whatif kvcache search --scale=0.001 --probe-time=5 --max-p99=200ms --max-users=16",
                          {.bytes_per_s = 1e9}, "max_users", {kProbe, kConfirm});
}

TEST(VectorSearch, OneStrayProbeMovesNoAnswer) {
  expect_no_stray_to_move(kQueries + " --max-clients=4", {.read_time = milliseconds(5)}, "max_qps",
                          {kProbe, kConfirm});
}

TEST(Search, BelievesTheSecondMissAndNeverTheFirst) {
  EXPECT_TRUE(rc::check([](bool confirms) {
    const auto outcomes = *rc::gen::container<std::vector<bool>>(6, rc::gen::arbitrary<bool>());
    const int needed = *rc::gen::element(1, kConfirmingLength);
    std::ptrdiff_t tries = 0;
    const bool held = holds_on_repeat(
        [&] { return Probe{.kind = confirms ? kConfirm : kProbe, .passed = outcomes.at(tries++)}; }, needed);
    const auto misses = std::count(outcomes.begin(), outcomes.begin() + tries, false);
    RC_ASSERT(held == (misses < 2));
    RC_ASSERT(held == outcomes[tries - 1]);
    if (held) RC_ASSERT(tries - misses == std::max(needed, confirms && misses > 0 ? 2 : 1));
  }));
}

TEST(Search, DoesNotRepeatALoadThatCannotStart) {
  int tries = 0;
  EXPECT_FALSE(holds_on_repeat([&] {
    ++tries;
    return Probe{.kind = kProbe, .refusal = "too little memory"};
  }));
  EXPECT_EQ(tries, 1);
}

TEST(Search, TakesAboutAsLongAsItsPlanSays) {
  const std::pair<std::string, StoreModel> searches[] = {
      {kTraining + " --max-accelerators=16", {.read_time = milliseconds(20), .bytes_per_s = 6.5 * kDemand}},
      {kUsers, {.bytes_per_s = 16e6}},
      {kQueries, {.read_time = milliseconds(5), .bytes_per_s = 20e6}}};
  for (const auto& [words, model] : searches) {
    const Result result = simulate(words, model).result;
    const double share = result.run.elapsed_s / result.needs.seconds.value_or(1);
    EXPECT_THAT(share, testing::AllOf(testing::Gt(0.6), testing::Lt(1.7))) << words;
  }
}

TEST(Search, TheKneeIsWhereTheTailBeginsToOutgrowTheThroughput) {
  const auto knee = [](const std::vector<double>& tails) {
    SearchEvidence record;
    uint64_t load = 8;
    for (const double p99 : tails) {
      record.probes.push_back(
          {.kind = kProbe, .load = load, .bytes_per_s = load, .latency_s = {{"p99", p99}}});
      load *= 2;
    }
    return knee_of(curve_of(record));
  };
  EXPECT_EQ(knee({1, 1.1, 1.5, 4, 9}), 32);
  EXPECT_EQ(knee({25, 81, 105, 121, 318}), 64) << "a light load's lucky tail is no knee";
  EXPECT_EQ(knee({1, 1.2, 1.4}), std::nullopt);
}

TEST(Search, RefusesFlagsThatCannotApply) {
  for (const auto& [words, flag] :
       {std::pair("training unet3d run --probe-time=3", "--probe-time applies only to a search"),
        {"training unet3d search --probe-time=0", "--probe-time"},
        {"training unet3d search --params=train.computation_time=0", "computation_time"},
        {"kvcache search --num-users=5", "--max-users"},
        {"kvcache search --max-p99=0", "--max-p99"},
        {"vectordb search --num-query-processes=2", "--max-clients"},
        {"vectordb search --min-recall=95", "0.95"}}) {
    const std::string command = fmt::format("whatif {}", words);
    EXPECT_THAT(refusal_of([&] { simulate(command); }), HasSubstr(flag));
  }
}

}  // namespace
}  // namespace stoker::search
