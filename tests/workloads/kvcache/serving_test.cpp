#include "tests/workloads/kvcache/kv_support.h"

namespace stoker::kvcache {
namespace {

using namespace std::chrono_literals;

TEST(KvReturning, TheFirstTokenFollowsTheWholeContext) {
  const Json option = first_option(one_trial("--mode=returning", {.bytes_per_s = 11e9}));
  const double context_bytes = 128'000.0 * 131'072;
  EXPECT_EQ(number_at(option, "requests"), 10);
  EXPECT_EQ(number_at(option, "read_bytes"), 10 * context_bytes);
  EXPECT_EQ(number_at(option, "write_bytes"), 0);
  EXPECT_NEAR(number_at(option, "latency_s.time_to_first_token.max"), context_bytes / 11e9 + 0.030, 1e-4);
}

TEST(KvServing, UsersWaitForTheirAnswersAndTokensTakeTime) {
  const std::string flags = "--mode=serving --num-users=10 --duration=200 ";
  const Json instant = first_option(one_trial(flags, {}));
  EXPECT_LT(number_at(instant, "tokens_per_s"), 10 / 0.030);
  EXPECT_GT(number_at(instant, "tokens_per_s"), 0.7 * 10 / 0.030);
  EXPECT_EQ(number_at(instant, "latency_s.cache_wait.max"), 0);

  const Json slow = first_option(one_trial(flags, link_of(0.5)));
  EXPECT_LT(number_at(slow, "offered_requests"), 0.5 * number_at(instant, "offered_requests"));
  EXPECT_LE(number_at(slow, "offered_requests"), number_at(slow, "requests") + 10);
}

TEST(KvServing, EachTurnReadsThePrefixAndAllTheTurnsBefore) {
  const Json option =
      first_option(one_trial("--mode=serving --num-users=1 --duration=30 --params=conversations.end_chance=0 "
                             "--params=serving.block_tokens=8192" +
                                 plain_users(),
                             {}));
  const double turns = number_at(option, "lookups.prefixes.hits");
  EXPECT_GT(turns, 20);
  EXPECT_EQ(number_at(option, "lookups.history.hits"), turns * (turns - 1) / 2);
  EXPECT_EQ(number_at(option, "latency_s.object_read.count"), turns * (turns + 1) / 2);
}

TEST(KvServing, WhatWasEvictedIsComputedAgain) {
  const Json option =
      first_option(one_trial("--mode=serving --num-users=20 --duration=100 --storage-capacity-gb=5", {}));
  EXPECT_GT(number_at(option, "lookups.history.misses"), 50);
  EXPECT_GT(number_at(option, "latency_s.cache_wait.max"), 0.1);
}

TEST(KvServing, HigherClassesWaitLessAndStarvedOnesMissTheirTarget) {
  const Execution run = one_trial(
      "--mode=serving --num-users=100 --duration=60 --params=serving.reads_in_flight=4", link_of(4));
  const Json option = first_option(run);
  EXPECT_LT(number_at(option, "classes.interactive.latency_s.time_to_first_token.p99") * 3,
            number_at(option, "classes.batch.latency_s.time_to_first_token.p99"));
  EXPECT_EQ(lookup(option, "classes.batch.target_met"), false);
  EXPECT_EQ(run.result.verdict, Verdict::pass);
}

TEST(KvServing, OnlyATargetThatTheUserSetDecidesTheVerdict) {
  const std::string flags = "--mode=returning --params=classes.interactive.p95=";
  EXPECT_EQ(one_trial(flags + "2s", {.bytes_per_s = 11e9}).result.verdict, Verdict::pass);
  const Result missed = one_trial(flags + "1s", {.bytes_per_s = 11e9}).result;
  EXPECT_EQ(missed.verdict, Verdict::fail);
  EXPECT_TRUE(has_finding(missed.findings, "target_missed"));
}

TEST(KvServing, AStalledWriteIsChargedToTheRequestThatWasDue) {
  const Json option = first_option(
      one_trial("--mode=serving --num-users=1 --duration=60" + plain_users(), {.sync_time = 5s}));
  EXPECT_NEAR(number_at(option, "latency_s.queue_wait.max"), 4, 0.2);
}

}  // namespace
}  // namespace stoker::kvcache
