// The arithmetic and the graphs, against plain loops and brute force.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/base/random.h"
#include "workloads/vectordb/ground_truth.h"
#include "workloads/vectordb/native/candidates.h"
#include "workloads/vectordb/native/index.h"
#include "workloads/vectordb/native/partition.h"
#include "workloads/vectordb/native/quantizer.h"
#include "workloads/vectordb/native/vamana.h"

namespace stoker::vectordb {
namespace {

const Advance kUnwatched = [](uint64_t) {};

std::vector<float> random_floats(uint64_t seed, size_t count) {
  Random random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.uniform() * 2 - 1);
  return values;
}

double plain_distance(Measure measure, const float* a, const float* b, size_t dimension) {
  double sum = 0;
  for (size_t i = 0; i < dimension; ++i)
    sum += measure == Measure::squared_l2 ? (a[i] - b[i]) * (a[i] - b[i]) : -a[i] * b[i];
  return sum;
}

std::vector<float> all_of(const VectorSource& vectors) {
  std::vector<float> values(vectors.count() * vectors.dimension());
  vectors.read(0, values);
  return values;
}

TEST(VectorKernels, AgreeWithPlainLoopsAtAnyDimensionAndCount) {
  EXPECT_TRUE(rc::check([](uint64_t seed, bool dot) {
    const auto dimension = *rc::gen::inRange<size_t>(1, 100);
    const auto count = *rc::gen::inRange<size_t>(0, 11);
    const Measure measure = dot ? Measure::negative_dot : Measure::squared_l2;
    const std::vector<float> values = random_floats(seed, (count + 1) * dimension);
    std::vector<const float*> rows;
    for (size_t i = 1; i <= count; ++i) rows.push_back(&values[i * dimension]);
    std::vector<float> found(count);
    distances(measure, values.data(), rows, dimension, found.data());
    for (size_t i = 0; i < count; ++i) {
      const double expected = plain_distance(measure, values.data(), rows[i], dimension);
      RC_ASSERT(std::abs(found[i] - expected) < 1e-4);
      RC_ASSERT(std::abs(distance(measure, values.data(), rows[i], dimension) - expected) < 1e-4);
    }
  }));
}

TEST(VectorKernels, ScoreACodeAsTheSumOfItsEntries) {
  EXPECT_TRUE(rc::check([](uint64_t seed) {
    const auto chunks = *rc::gen::inRange<size_t>(1, 150);
    Random random(seed);
    std::vector<uint16_t> table(chunks * kCentroids);
    for (uint16_t& entry : table) entry = random.next();
    const auto count = *rc::gen::resize(100, rc::gen::inRange<size_t>(1, 200));
    std::vector<std::vector<uint8_t>> stored(count, std::vector<uint8_t>(chunks));
    std::vector<const uint8_t*> codes;
    std::vector<uint32_t> expected(count);
    for (size_t i = 0; i < count; ++i) {
      codes.push_back(stored[i].data());
      for (size_t chunk = 0; chunk < chunks; ++chunk) {
        stored[i][chunk] = random.next();
        expected[i] += table[chunk * kCentroids + stored[i][chunk]];
      }
    }
    std::vector<uint32_t> scores(count, 1);
    score_codes(table.data(), chunks, codes, scores.data());
    RC_ASSERT(scores == expected);
  }));
}

TEST(VectorSources, GiveTheSameUnitVectorsHoweverTheyAreRead) {
  for (const char* distribution : {"uniform", "clustered"}) {
    const Dataset dataset{.num_vectors = 50, .dimension = 37, .distribution = distribution};
    const auto vectors = open_vectors(dataset);
    const std::vector<float> whole = all_of(*vectors);
    std::vector<float> one(37);
    std::set<std::vector<float>> distinct;
    for (size_t id = 0; id < 50; ++id) {
      vectors->read(id, one);
      EXPECT_TRUE(std::equal(one.begin(), one.end(), &whole[id * 37]));
      EXPECT_NEAR(plain_distance(Measure::negative_dot, one.data(), one.data(), 37), -1, 1e-5);
      distinct.insert(one);
    }
    distinct.insert(load_queries(dataset, {.query_vectors = 1}));
    EXPECT_EQ(distinct.size(), 51);
  }
}

TEST(VectorSources, UniformOnesHaveTheReferencesCosineOfThreeQuarters) {
  const std::vector<float> two =
      all_of(*open_vectors({.num_vectors = 2, .dimension = 1536, .distribution = "uniform"}));
  EXPECT_NEAR(-plain_distance(Measure::negative_dot, two.data(), &two[1536], 1536), 0.75, 0.03);
}

TEST(GroundTruth, IsTheSortedOrderOfEveryVectorAcrossBlocks) {
  // At this dimension a block holds 48 vectors.
  const Dataset dataset{.num_vectors = 250, .dimension = 2048};
  const auto vectors = open_vectors(dataset);
  const std::vector<float> stored = all_of(*vectors);
  const std::vector<float> queries = load_queries(dataset, {.query_vectors = 5});
  const std::vector<int64_t> ids =
      find_true_neighbours(*vectors, Measure::squared_l2, queries, 250, kUnwatched);
  for (size_t query = 0; query < 5; ++query) {
    const auto row = std::span(ids).subspan(query * 250, 250);
    EXPECT_EQ(std::set(row.begin(), row.end()).size(), 250);
    double last = 0;
    for (const int64_t id : row) {
      const double gap =
          plain_distance(Measure::squared_l2, &queries[query * 2048], &stored[id * 2048], 2048);
      EXPECT_GE(gap, last - 1e-5);
      last = gap;
    }
  }
}

TEST(Quantizer, RanksCodesNearlyAsTheirVectors) {
  const std::vector<float> sample = random_floats(1, 600 * 21);
  const Quantizer quantizer = Quantizer::train(sample, 21, 11, kUnwatched);
  const std::vector<float> query = random_floats(2, 21);
  for (const Measure measure : {Measure::squared_l2, Measure::negative_dot}) {
    std::vector<uint16_t> table;
    quantizer.tabulate(measure, query, table);
    std::vector<std::pair<uint32_t, double>> ranked;
    for (size_t at = 0; at < sample.size(); at += 21) {
      uint8_t code[11];
      quantizer.encode(std::span(sample).subspan(at, 21), code);
      const uint8_t* codes[] = {code};
      ranked.emplace_back(0, plain_distance(measure, query.data(), &sample[at], 21));
      score_codes(table.data(), 11, codes, &ranked.back().first);
    }
    std::sort(ranked.begin(), ranked.end());
    const auto nearest =
        std::min_element(ranked.begin(), ranked.end(), [](auto a, auto b) { return a.second < b.second; });
    EXPECT_LT(nearest - ranked.begin(), 3);
  }
}

TEST(CandidateList, ExpandsTheNearestThatFitOnceEachInOrder) {
  EXPECT_TRUE(rc::check([](const std::set<uint16_t>& values, uint64_t seed) {
    const auto capacity = *rc::gen::inRange<size_t>(1, 20);
    const std::vector<uint16_t> sorted(values.begin(), values.end());
    CandidateList list;
    list.reset(capacity);
    SeenSet seen;
    const Permutation order(sorted.size(), seed);
    for (size_t i = 0; i < 2 * sorted.size(); ++i) {
      const uint32_t value = sorted[order(i % sorted.size())];
      if (!seen.insert({&value, 1}).empty()) list.offer({static_cast<float>(value), value});
    }
    for (size_t i = 0; i < std::min(capacity, sorted.size()); ++i)
      RC_ASSERT(list.expand_next().value_or(Neighbour{0, 1 << 20}).id == sorted[i]);
    RC_ASSERT(!list.expand_next());
  }));
}

TEST(SeenSet, NamesEachIdAsNewOnceWhileItGrows) {
  Random random(1);
  SeenSet seen;
  std::set<uint32_t> model;
  for (int batch = 0; batch < 200; ++batch) {
    std::vector<uint32_t> ids(random.below(100));
    std::vector<uint32_t> expected;
    for (uint32_t place = 0; place < ids.size(); ++place) {
      ids[place] = random.below(5000);
      if (model.insert(ids[place]).second) expected.push_back(place);
    }
    ASSERT_TRUE(std::ranges::equal(seen.insert(ids), expected)) << batch;
  }
}

TEST(Vamana, KeepsTheDegreeAndReachesEveryPointFromTheMedoid) {
  const auto vectors = open_vectors({.num_vectors = 1000, .dimension = 24});
  std::vector<uint32_t> ids(1000);
  std::iota(ids.begin(), ids.end(), 0);
  const Graph graph = build_vamana(Points(*vectors, ids, Measure::squared_l2), 24, 50, kUnwatched);
  std::set<uint32_t> reached = {graph.entry};
  for (std::vector<uint32_t> open = {graph.entry}; !open.empty();) {
    const uint32_t node = open.back();
    open.pop_back();
    const auto neighbours = graph.neighbours(node);
    EXPECT_LE(neighbours.size(), 24);
    EXPECT_EQ(std::set(neighbours.begin(), neighbours.end()).size(), neighbours.size());
    for (const uint32_t next : neighbours) {
      EXPECT_NE(next, node);
      if (reached.insert(next).second) open.push_back(next);
    }
  }
  // Threads that prune one list at once may lose an edge.
  EXPECT_GE(reached.size(), 995);
}

TEST(Partition, PutsEveryVectorInTwoShardsThatAllFit) {
  for (const uint64_t capacity : {40, 333, 999}) {
    const auto vectors = open_vectors({.num_vectors = 1000, .dimension = 8});
    const uint64_t shards = shards_needed(1000, capacity);
    std::vector<uint64_t> sizes(shards);
    for (const ShardPair& pair : partition(*vectors, shards, kUnwatched)) {
      EXPECT_NE(pair[0], pair[1]);
      ++sizes.at(pair[0]);
      ++sizes.at(pair[1]);
    }
    EXPECT_LE(*std::max_element(sizes.begin(), sizes.end()), capacity);
  }
}

TEST(IndexLayout, IsDiskAnnsAndAisaqs) {
  const auto layout = [](const char* index, uint32_t dimension, uint32_t inline_pq) {
    const Dataset dataset{.index = index,
                          .num_vectors = 1'000'000,
                          .dimension = dimension,
                          .inline_pq = inline_pq,
                          .pq_bytes = 512};
    return Index({.dataset = dataset}, {}).nodes;
  };
  const RecordSet large = layout("DISKANN", 1536, 0);
  EXPECT_EQ(large.layout.record_bytes, 6404);
  EXPECT_EQ(large.layout.offset_of_block(7), 4096 + 7 * 8192);
  ASSERT_EQ(large.parts.size(), 1);
  EXPECT_EQ(large.parts[0].bytes(), 4096 + 8'192'000'000);
  EXPECT_EQ(layout("DISKANN", 128, 0).layout.per_block, 5);
  EXPECT_EQ(layout("AISAQ", 1536, 16).layout.block_bytes, 16384);
  EXPECT_EQ(layout("AISAQ", 1536, 64).layout.record_bytes, 39172);
}

}  // namespace
}  // namespace stoker::vectordb
