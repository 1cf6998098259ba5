#include <atomic>
#include <deque>
#include <mutex>
#include <thread>

#include "engine/cluster/thread_cluster.h"
#include "engine/cluster/transport.h"
#include "tests/support/support.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using RankWork = std::function<void(Cluster&)>;

struct Mailboxes {
  std::mutex mutex;
  std::vector<std::deque<Packet>> queues;
};

class MemoryTransport final : public Transport {
 public:
  MemoryTransport(Mailboxes& boxes, int rank) : boxes_(boxes), rank_(rank) {}
  int rank() const override { return rank_; }
  int size() const override { return static_cast<int>(boxes_.queues.size()); }
  void send(int to, std::string bytes) override {
    const std::lock_guard lock(boxes_.mutex);
    boxes_.queues[to].push_back({rank_, std::move(bytes)});
  }
  std::optional<Packet> receive() override {
    std::this_thread::yield();
    const std::lock_guard lock(boxes_.mutex);
    if (boxes_.queues[rank_].empty()) return std::nullopt;
    Packet packet = std::move(boxes_.queues[rank_].front());
    boxes_.queues[rank_].pop_front();
    return packet;
  }
  bool flushed() override { return true; }
  void abandon() override {}

 private:
  Mailboxes& boxes_;
  int rank_;
};

void run_on_messages(int ranks, const RankWork& work, Duration longest_silence) {
  Mailboxes boxes{.queues = std::vector<std::deque<Packet>>(ranks)};
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      work(*make_message_cluster(std::make_unique<MemoryTransport>(boxes, rank), longest_silence));
    });
  }
}

/// What every cluster promises. The parameter is whether it is made of messages.
class ClusterContract : public testing::TestWithParam<bool> {
 protected:
  static void run(int ranks, const RankWork& work) {
    GetParam() ? run_on_messages(ranks, work, kLongestSilence) : run_on_thread_cluster(ranks, work);
  }
};
INSTANTIATE_TEST_SUITE_P(Clusters, ClusterContract, testing::Bool());

TEST_P(ClusterContract, GathersInRankOrderThroughEveryLevelOfTheTree) {
  run(35, [](Cluster& cluster) {
    Loop loop(make_virtual_poller());
    for (const size_t round : {0, 1}) {
      const auto texts = loop.run(cluster.all_gather(loop, std::string(cluster.rank() + round, '\0')));
      ASSERT_EQ(texts.size(), 35);
      for (size_t rank = 0; rank < texts.size(); ++rank) EXPECT_EQ(texts[rank].size(), rank + round);
    }
    cluster.conclude({});
  });
}

TEST_P(ClusterContract, NobodyLeavesABarrierBeforeAllHaveCome) {
  std::atomic<int> arrivals = 0;
  run(4, [&](Cluster& cluster) {
    Loop loop(make_virtual_poller());
    for (int step = 1; step <= 20; ++step) {
      ++arrivals;
      loop.run(cluster.barrier(loop));
      EXPECT_GE(arrivals, 4 * step);
    }
    cluster.conclude({});
  });
}

TEST_P(ClusterContract, ARankThatGivesUpFreesTheOthersAndTheNextJobIsClean) {
  run(3, [](Cluster& cluster) {
    Loop loop(make_virtual_poller());
    if (cluster.rank() == 1) {
      cluster.give_up();
    } else {
      EXPECT_THROW(loop.run(cluster.all_gather(loop, "stale")), Stopped);
    }
    const auto last_words = cluster.conclude(std::to_string(cluster.rank()));
    if (cluster.rank() == 0) {
      EXPECT_THAT(last_words, ElementsAre("0", "1", "2"));
    }
    EXPECT_FALSE(cluster.another_gave_up());
    EXPECT_THAT(loop.run(cluster.all_gather(loop, "new")), ElementsAre("new", "new", "new"));
    cluster.conclude({});
  });
}

TEST(MessageCluster, ARankThatFallsSilentIsGivenUpOn) {
  const RankWork work = [](Cluster& cluster) {
    if (cluster.rank() == 1) return;
    Loop loop(make_virtual_poller());
    EXPECT_THROW(loop.run(cluster.barrier(loop)), Stopped);
    EXPECT_THAT(cluster.conclude("here"), ElementsAre("here", ""));
  };
  run_on_messages(2, work, 50ms);
}

Task<void> arrive_after(Loop& loop, Cluster& cluster, Duration delay) {
  co_await loop.sleep_for(delay);
  co_await cluster.barrier(loop);
}

TEST(ThreadCluster, ABarrierReleasesAtTheLatestArrival) {
  run_on_thread_cluster(5, [](Cluster& cluster) {
    Loop loop(make_virtual_poller());
    const TimePoint start = loop.now();
    loop.run(arrive_after(loop, cluster, cluster.rank() * 1h));
    EXPECT_EQ(loop.now() - start, 4h);
  });
}

}  // namespace
}  // namespace stoker
