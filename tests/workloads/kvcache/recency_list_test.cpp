#include <gmock/gmock.h>

#include <algorithm>
#include <deque>

#include "engine/base/random.h"
#include "workloads/kvcache/trace/policy.h"

namespace stoker::kvcache::trace {
namespace {

TEST(RecencyList, EvictsInOrderOfUseThroughManyTurnovers) {
  for (const bool dense_keys : {false, true}) {
    RecencyList list(dense_keys);
    std::deque<uint64_t> expected;
    std::vector<RecencyList::Place> places;
    Random random(26);
    for (int use = 0; use < 3000; ++use) {
      const uint64_t key = random.below(30);
      list.find({&key, 1}, places);
      ASSERT_EQ(places[0] != RecencyList::kAbsent, std::erase(expected, key) == 1);
      places[0] != RecencyList::kAbsent ? list.touch(places[0]) : list.insert(key, 100 + key);
      expected.push_back(key);
      if (list.size() <= 10) continue;
      ASSERT_EQ(list.remove_oldest().number, 100 + expected.front());
      expected.pop_front();
    }
  }
}

}  // namespace
}  // namespace stoker::kvcache::trace
