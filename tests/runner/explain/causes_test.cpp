// Each cause is injected at 30% on the virtual clock, and must be named.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "engine/base/units.h"
#include "reporting/explain/output.h"
#include "tests/runner/explain/noisy_site.h"
#include "tests/support/support.h"

namespace stoker::explain {
namespace {

constexpr int kTrials = kIsOptimised ? 50 : 1;

class Injected : public testing::TestWithParam<Cause> {};

TEST_P(Injected, IsNamedRightlyInNineTrialsOfTenAndWronglyInAtMostOneOfFifty) {
  const Cause cause = GetParam();
  int right = 0;
  int wrong = 0;
  std::string misses;
  for (int trial = 0; trial < kTrials; ++trial) {
    NoisySite site(1000 * static_cast<int>(cause) + trial);
    // A cut shows only in a limit that binds.
    if (cause == Cause::bandwidth) site.bytes_per_s = std::min(site.bytes_per_s, site.iops * 200 * kKiB);
    if (cause == Cause::iops || cause == Cause::bandwidth)
      site.read_s = std::min(site.read_s, 20 / site.iops);
    Operand good;
    Operand bad;
    site.fingerprint(good);
    site.fingerprint(bad, cause);
    const Explanation why = site.explain(good, bad);
    right += why.cause == cause ? 1 : 0;
    wrong += why.cause != cause && why.cause != Cause::unclear ? 1 : 0;
    if (why.cause != cause) misses += explanation_text(why);
  }
  fmt::print("{}: right in {} of {}, wrong in {}\n", name_of(cause), right, kTrials, wrong);
  EXPECT_GE(right, 0.9 * kTrials) << misses;
  EXPECT_LE(wrong, 0.02 * kTrials) << misses;
}

INSTANTIATE_TEST_SUITE_P(Causes, Injected,
                         testing::Values(Cause::bandwidth, Cause::iops, Cause::latency, Cause::opens,
                                         Cause::flushes, Cause::stall, Cause::neighbour, Cause::client,
                                         Cause::none),
                         [](const auto& one) { return name_of(one.param); });

}  // namespace
}  // namespace stoker::explain
