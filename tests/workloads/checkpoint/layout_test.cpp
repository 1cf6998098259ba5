#include "workloads/checkpoint/layout.h"

#include <rapidcheck.h>

#include <map>
#include <set>

#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"
#include "workloads/checkpoint/options.h"
#include "workloads/modelload/weights.h"

namespace stoker::checkpoint {
namespace {

Layout layout_of(const std::string& model_and_flags) {
  const size_t space = std::min(model_and_flags.find(' '), model_and_flags.size());
  const std::string words = model_and_flags.substr(0, space) + " datasize" + model_and_flags.substr(space);
  return read_options(request_of("whatif checkpointing " + words)).layout;
}

std::vector<std::string> names_of(const std::vector<FileSpec>& files) {
  std::vector<std::string> names;
  names.reserve(files.size());
  for (const FileSpec& file : files) names.push_back(file.name);
  return names;
}

TEST(Layout, HasTheReferencesBytesAndFiles) {
  struct Expected {
    const char* model;
    uint64_t bytes, files, optimizer_bytes;
  };
  for (const Expected& expected : {Expected{"llama3-8b", 112'425'623'552, 16, 12'045'637'632},
                                   Expected{"llama3-70b", 978'406'572'032, 128, 13'103'482'368},
                                   Expected{"llama3-405b", 5'682'508'791'808, 1544, 9'513'171'840}}) {
    const Layout layout = layout_of(expected.model);
    EXPECT_EQ(layout.total_bytes(), expected.bytes) << expected.model;
    EXPECT_EQ(layout.all_files().size(), expected.files) << expected.model;
    EXPECT_EQ(layout.files_of(3).back().bytes, expected.optimizer_bytes) << expected.model;
  }
  const Layout largest = layout_of("llama3-1t");
  EXPECT_NEAR(static_cast<double>(largest.total_bytes()) / kTiB, 15.1, 0.05);
  EXPECT_EQ(largest.all_files().size(), 1024 + 8 * (128 + 3));
}

TEST(Layout, GivesEachPipelineStageItsLayersAndOtherReplicasOnlyTheOptimizer) {
  const Layout layout = layout_of("llama3-405b");
  EXPECT_THAT(names_of(layout.files_of(255)),
              testing::ElementsAre(
                  "layer_124-model_255_model_states.pt", "layer_125-model_255_model_states.pt",
                  "layer_126-model_255_model_states.pt", "layer_127-model_255_model_states.pt",
                  "layer_128-model_255_model_states.pt", "zero_pp_rank_0_mp_rank_255_optim_states.pt"));
  EXPECT_EQ(layout.files_of(0).front().name, "layer_0-model_0_model_states.pt");
  EXPECT_THAT(names_of(layout.files_of(257)),
              testing::ElementsAre("zero_pp_rank_1_mp_rank_1_optim_states.pt"));
}

TEST(Layout, WithoutAPipelineKeepsTheWeightsInOneFile) {
  const Layout layout = layout_of("llama3-8b --params=model.parallelism.zero_stage=1");
  EXPECT_EQ(layout.files_of(0).front().name, "model_0_model_states.pt");
  EXPECT_EQ(layout.files_of(0).front().bytes, 2 * uint64_t{8'030'261'248});
  EXPECT_EQ(layout.all_files().size(), 9);
}

TEST(Layout, OfASubsetIsTheFirstEightProcessesOfTheWholeJob) {
  const Layout subset = layout_of("llama3-70b --checkpoint-subset");
  EXPECT_EQ(subset.processes, 8);
  EXPECT_EQ(subset.total_bytes(), 978'406'572'032 / 8);
  EXPECT_EQ(layout_of("llama3-70b --checkpoint-subset --num-processes=64").processes, 64);
}

TEST(Layout, OfAnyModelHasDistinctNamesEveryWeightOnceAndSurvivesAClaim) {
  EXPECT_TRUE(rc::check([] {
    Layout layout;
    Model& model = layout.model;
    model = {
        .layers = *rc::gen::inRange<uint64_t>(4, 12), .vocabulary = 96, .hidden = 48, .ffn = 24, .heads = 4};
    model.zero_stage = *rc::gen::inRange<uint64_t>(0, 4);
    model.pipeline = model.zero_stage == 3 ? 1 : *rc::gen::inRange<uint64_t>(1, 5);
    layout.processes = layout.job_processes = model.pipeline * *rc::gen::inRange<uint64_t>(1, 5);
    std::set<std::string> names;
    uint64_t weight_bytes = 0;
    for (const FileSpec& file : layout.all_files()) {
      RC_ASSERT(names.insert(file.name).second);
      if (file.name.ends_with("model_states.pt")) weight_bytes += file.bytes;
    }
    RC_ASSERT(weight_bytes == 2 * model.parameters());
    const Layout stored = read_layout(parse_yaml(dump_json(layout_details(layout)), "claim"));
    RC_ASSERT(stored.total_bytes() == layout.total_bytes());
  }));
}

TEST(Weights, AreCoveredExactlyOnceByAnyNumberOfReaders) {
  EXPECT_TRUE(rc::check([] {
    const modelload::Weights weights{*rc::gen::inRange<uint64_t>(1, 200'000),
                                     *rc::gen::inRange<uint64_t>(3000, 70'000)};
    const uint64_t readers = *rc::gen::inRange<uint64_t>(1, 40);
    uint64_t next = 0;
    for (uint64_t reader = 0; reader < readers; ++reader) {
      for (const modelload::ShardRange& range : modelload::ranges_of(weights, reader, readers)) {
        RC_ASSERT(range.shard * weights.shard_bytes + range.offset == next);
        RC_ASSERT(range.offset % kDirectAlignment == 0U);
        next += range.length;
      }
    }
    RC_ASSERT(next == weights.bytes);
  }));
}

}  // namespace
}  // namespace stoker::checkpoint
