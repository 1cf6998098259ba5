#include <atomic>
#include <thread>

#include "engine/record/common_findings.h"
#include "engine/run/run_job.h"
#include "engine/storage/modelled/modelled_backend.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/assess.h"
#include "runner/hosts.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"

namespace stoker {
namespace {

/// One rank that counts its polls, each of which tells other ranks that it is alive.
class PolledCluster final : public Cluster {
 public:
  int rank() const override { return 0; }
  int size() const override { return ranks; }
  Task<void> barrier(Loop& loop) override { return alone_->barrier(loop); }
  Task<std::vector<std::string>> all_gather(Loop& loop, std::string text) override {
    return alone_->all_gather(loop, std::move(text));
  }
  void give_up() override {}
  bool another_gave_up() override {
    ++polls;
    return false;
  }
  std::vector<std::string> conclude(std::string text) override { return {std::move(text)}; }

  int ranks = 1;
  std::atomic<int> polls = 0;

 private:
  std::unique_ptr<Cluster> alone_ = make_local_cluster();
};

class SlowToTidy final : public Job {
 public:
  SlowToTidy() { plan_ = {.hosts = {{.name = "a"}}, .folders = {{}}, .units = {1}}; }
  Task<void> tidy(Session& session) override {
    const Duration removing_files = std::chrono::minutes(5);
    co_await session.loop().sleep_for(removing_files);
  }
};

TEST(Session, KeepsSpeakingToOtherRanksWhileItTidies) {
  PolledCluster cluster;
  const RankEvidence evidence =
      run_job(std::make_shared<SlowToTidy>(), make_modelled_backend({}), cluster, {.on_files = false});
  EXPECT_EQ(evidence.error, std::nullopt);
  EXPECT_NEAR(cluster.polls.load(), 300, 1);  // Once a second, on the virtual clock.
}

TEST(Session, KeepsSpeakingToOtherRanksWhileItPlans) {
  PolledCluster cluster;
  cluster.ranks = 2;
  plan_together(cluster, {}, {}, [&cluster] {
    for (int naps = 0; cluster.polls == 0 && naps < 3000; ++naps)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return Plan{.mounts = {{}, {}}};
  });
  EXPECT_GT(cluster.polls.load(), 0);
}

/// A closed restore whose files could not be evicted, on a device that counted this share of its bytes.
Result after_failed_eviction(std::optional<double> counted) {
  Evidence evidence =
      simulate("whatif checkpointing llama3-8b run --scale=0.0001", {.bytes_per_s = 1e9}).evidence;
  evidence.run.division = Division::closed;
  evidence.run.store = "file";
  evidence.ranks[0].findings.push_back({kCacheNotEmptied, "1 of 16 files could not be evicted."});
  for (Phase& phase : evidence.ranks[0].phases) {
    if (!counted) continue;
    phase.counter = "device nvme0n1";
    phase.device_read_bytes = static_cast<uint64_t>(*counted * static_cast<double>(phase.read_bytes));
  }
  return assess(evidence);
}

TEST(FailedEviction, VoidsAClosedRunUnlessCountersProveItCold) {
  EXPECT_EQ(after_failed_eviction(1).verdict, Verdict::pass);
  EXPECT_EQ(after_failed_eviction(0.5).verdict, Verdict::invalid);
  const Result unproven = after_failed_eviction(std::nullopt);
  EXPECT_EQ(unproven.verdict, Verdict::invalid);
  EXPECT_EQ(unproven.findings.at(0).id, "cache_not_emptied");
  EXPECT_EQ(flaw_of(unproven), Flaw::cache_not_emptied);
  EXPECT_EQ(flaw_of(after_failed_eviction(1)), Flaw::none);
}

}  // namespace
}  // namespace stoker
