#include "engine/base/random.h"

#include <rapidcheck.h>

#include <algorithm>
#include <set>
#include <string>

#include "engine/base/data_generator.h"
#include "engine/base/statistics.h"
#include "tests/support/support.h"

namespace stoker {
namespace {

std::string stream_bytes(uint64_t seed, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  generate_data(seed, offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

TEST(Random, IsSplitMix64) {
  Random random(0);
  EXPECT_EQ(random.next(), 0xE220A8397B1DCDAF);
  EXPECT_EQ(random.next(), 0x6E789E6AA1B965F4);
}

TEST(Random, DrawsFromANormalLaw) {
  Random random(1);
  std::vector<double> draws(20'000);
  for (double& draw : draws) draw = random.normal(100, 10);
  EXPECT_NEAR(mean(draws), 100, 0.3);
  EXPECT_NEAR(population_deviation(draws), 10, 0.3);
}

TEST(Permutation, VisitsEveryPositionOnce) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    const auto size = *rc::gen::inRange<uint64_t>(1, 1100);
    const Permutation shuffle(size, seed);
    std::vector<bool> seen(size);
    for (uint64_t position = 0; position < size; ++position) seen.at(shuffle(position)) = true;
    RC_ASSERT(std::find(seen.begin(), seen.end(), false) == seen.end());
  }));
}

TEST(Permutation, LeavesNoNeighboursForReadAheadAndDiffersByEpoch) {
  constexpr uint64_t kFiles = 75'000'000;
  const Permutation first(kFiles, 124);
  const Permutation second(kFiles, 125);
  std::vector<int> tenths(10);
  int neighbours = 0;
  int repeats = 0;
  for (uint64_t position = 0; position < 10'000; ++position) {
    ++tenths.at(first(position) * 10 / kFiles);
    neighbours += first(position + 1) - first(position) < 100 ? 1 : 0;
    repeats += first(position) == second(position) ? 1 : 0;
  }
  EXPECT_THAT(tenths, testing::Each(testing::AllOf(testing::Gt(880), testing::Lt(1120))));
  EXPECT_LE(neighbours + repeats, 1);
}

TEST(DataGenerator, GivesTheSameBytesHoweverTheStreamIsCut) {
  EXPECT_TRUE(rc::check([](uint64_t seed, uint32_t offset, uint8_t head, uint8_t tail) {
    RC_ASSERT(stream_bytes(seed, offset, head + tail) ==
              stream_bytes(seed, offset, head) + stream_bytes(seed, uint64_t{offset} + head, tail));
  }));
}

TEST(DataGenerator, RepeatsNoBlockWithinOrBetweenStreams) {
  std::set<std::string> blocks;
  for (uint64_t seed = 0; seed < 16; ++seed) {
    for (uint64_t block = 0; block < 256; ++block) blocks.insert(stream_bytes(seed, 16 * block, 16));
  }
  EXPECT_EQ(blocks.size(), 16 * 256);
}

}  // namespace
}  // namespace stoker
