#include <fmt/core.h>

#include <algorithm>

#include "tests/workloads/kvcache/kv_support.h"
#include "workloads/kvcache/users.h"

namespace stoker::kvcache {
namespace {

TEST(KvPrefill, FollowsTheModelTheAcceleratorsAndTheLength) {
  const auto rate = [](const std::string& flags, uint64_t tokens) {
    return static_cast<double>(tokens) /
           scenario_for("--mode=serving -at=h100 " + flags).prefill.seconds(0, tokens);
  };
  // 2 × parameters × n + 2 × layers × width × n² operations, at half of 989 TFLOP/s.
  EXPECT_NEAR(rate("", 5000), 28'500, 100);
  EXPECT_NEAR(rate("", 128'000), 9970, 20);
  EXPECT_NEAR(rate("--option=3", 32'000), 2700, 10);
  EXPECT_NEAR(rate("--option=3 --tensor-parallel=8", 32'000), 8 * 2700, 80);
  EXPECT_NEAR(rate("--prefill-tokens-per-s=1234", 99'999), 1234, 1e-6);
  const Prefill prefill = scenario_for("--mode=serving").prefill;
  EXPECT_NEAR(prefill.seconds(3000, 500), prefill.seconds(0, 3500) - prefill.seconds(0, 3000), 1e-12);
}

TEST(KvOffload, AReturningUserBreaksEvenWhereTheFormulaSays) {
  const std::string flags = "--mode=returning -at=h100 --generation-mode=none";
  const Result fast = one_trial(flags, {.bytes_per_s = 2.65e9}).result;
  EXPECT_NEAR(number_at(fast.metrics, "offload.first_token_without_s.max"), 128'000 / 9970.0, 0.02);
  EXPECT_NEAR(number_at(fast.metrics, "offload.first_token_s.max"), 128'000.0 * 131'072 / 2.65e9, 0.01);
  EXPECT_NEAR(number_at(fast.metrics, "offload.break_even_bytes_per_s"), 1.307e9, 5e6);
  EXPECT_NEAR(number_at(fast.metrics, "offload.break_even_tokens"), 32'000, 300);
  EXPECT_FALSE(has_finding(fast.findings, "recompute_is_faster"));
  EXPECT_TRUE(has_finding(one_trial(flags, {.bytes_per_s = 1.2e9}).result.findings, "recompute_is_faster"));
}

TEST(KvOffload, AScaledRunClaimsNoSaving) {
  const Result result = one_trial("--mode=returning -at=h100 --scale=0.01", {.bytes_per_s = 1e9}).result;
  EXPECT_TRUE(lookup(result.metrics, "offload.saving_s").is_null());
  EXPECT_NEAR(number_at(result.metrics, "offload.break_even_bytes_per_s"), 1.307e9, 5e6);
  EXPECT_TRUE(has_finding(result.findings, "recompute_is_faster"));
}

TEST(KvOffload, ALoadThatNeverEndsStillLosesToRecomputing) {
  EXPECT_TRUE(has_finding(one_trial("--mode=returning --duration=60", {.bytes_per_s = 1e8}).result.findings,
                          "recompute_is_faster"));
}

TEST(KvPersonas, UsersAreDrawnByTheirShares) {
  std::string flags = "--mode=serving --params=personas.coding.share=0.1";
  for (const char* value : {"share=0.7", "min_context=9", "max_context=9", "min_answer=1", "max_answer=1",
                            "min_think=1", "max_think=1"})
    flags += fmt::format(" --params=personas.support.{}", value);
  const std::vector<User> users = draw_users(scenario_for(flags).load, 1, 2000);
  for (const auto& [persona, share] : {std::pair{0U, 0.1}, {1U, 0.1}, {2U, 0.1}, {3U, 0.7}})
    EXPECT_NEAR(static_cast<double>(std::ranges::count(users, persona, &User::persona)) / 2000, share, 0.03);
  EXPECT_EQ(std::ranges::find(users, 3U, &User::persona)->context, 9);
  EXPECT_THAT(refusal_of([&] { scenario_for(flags + " --params=personas.chatbot.share=0.5"); }),
              testing::HasSubstr("shares to 1.3"));
  EXPECT_THAT(refusal_of([] { scenario_for("--params=personas.support.share=1"); }),
              testing::HasSubstr("min_context"));
}

}  // namespace
}  // namespace stoker::kvcache
