#include <fmt/core.h>

#include <map>
#include <set>

#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "tests/workloads/kvcache/kv_support.h"

namespace stoker::kvcache {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr double kBlockOf8B = 64 * kMiB;

class KvTrace : public testing::Test {
 protected:
  std::string save(const std::string& text) {
    std::string path = folder_ / fmt::format("trace{}.jsonl", files_++);
    write_file(path, text);
    return path;
  }

  static std::string line(uint64_t ms, uint64_t tokens, const std::string& ids) {
    return fmt::format(R"({{"timestamp": {}, "input_length": {}, "output_length": 9, "hash_ids": [{}]}})"
                       "\n",
                       ms, tokens, ids);
  }

  /// Conversations that grow by a few blocks a turn, after one shared block.
  std::string seeded(uint64_t seed, int requests) {
    Random random(seed);
    std::map<uint64_t, uint64_t> lengths;
    std::string text;
    for (int i = 0; i < requests; ++i) {
      const uint64_t user = 1 + random.below(8);
      const uint64_t blocks = lengths[user] = lengths[user] % 9 + 1 + random.below(3);
      std::string ids = "0";
      for (uint64_t block = 1; block < blocks; ++block) ids += fmt::format(",{}", 100 * user + block);
      text += line(50 * i + random.below(50), 512 * blocks, ids);
    }
    return save(text);
  }

  static Json sized(const std::string& flags) {
    return simulate("whatif kvcache datasize --trace=" + flags).result.metrics["trace"];
  }
  static Result replayed(const std::string& flags, const StoreModel& model = {}) {
    return simulate("whatif kvcache run --cache-dir=/kv --trace=" + flags, model).result;
  }
  static std::vector<double> counts(const Json& trace) {
    return {number_at(trace, "read_blocks"), number_at(trace, "written_blocks"),
            number_at(trace, "evicted_blocks")};
  }
  std::string refusal(const std::string& text, const std::string& flags = "") {
    const std::string path = save(text);
    return refusal_of([&] { sized(path + flags); });
  }

 private:
  TemporaryFolder folder_;
  int files_ = 0;
};

TEST_F(KvTrace, HitsAreLeadingBlocksAndOnlyFullOnesAreStored) {
  const std::string path = save(line(0, 1100, "1,2,3") + line(1000, 1600, "1,2,4,5") +
                                line(2000, 1024, "9,2") + line(3000, 1600, "1,2,4,5"));
  EXPECT_THAT(counts(sized(path)), testing::ElementsAre(5, 5, 0));
  EXPECT_THAT(counts(sized(path + " --partial-blocks")), testing::ElementsAre(6, 7, 0));
  EXPECT_THAT(counts(sized(path + " --admit=second-use")), testing::ElementsAre(2, 3, 0));
  // The third request evicts the first two blocks, so the fourth hits nothing and keeps its third.
  EXPECT_THAT(counts(sized(path + " --capacity-blocks=3")), testing::ElementsAre(2, 7, 4));
  EXPECT_THAT(counts(sized(path + " --copies=3")), testing::ElementsAre(15, 15, 0));
  EXPECT_THAT(counts(sized(path + " --block-tokens=256")), testing::ElementsAre(10, 10, 0));
  EXPECT_THAT(counts(sized(path + " --block-tokens=1024")), testing::ElementsAre(2, 2, 0));
  // Memory holds three blocks. It passes on the first two, and then the other three.
  EXPECT_THAT(counts(sized(path + " --cpu-mem-gb=0.19 --admit=on-eviction")), testing::ElementsAre(2, 4, 0));
  EXPECT_EQ(number_at(sized(path), "write_bytes_per_day"), 5 * kBlockOf8B / 3 * 86400);
}

TEST_F(KvTrace, EachRowOfTheCurveIsWhatThatCapacityGives) {
  const std::string path = seeded(1, 100);
  const Json curve = sized(path)["curve"];
  ASSERT_GE(curve.size(), 5);
  for (const Json& row : curve) {
    const std::string limit =
        row["capacity_blocks"].is_null() ? "" : " --capacity-blocks=" + row["capacity_blocks"].dump();
    EXPECT_EQ(counts(row), counts(sized(path + limit + " --admit=" + lookup_text(row, "admit")))) << row;
  }
}

TEST_F(KvTrace, AReplayMakesThePlannedTransfersAndKeepsToItsCapacity) {
  uint64_t seed = 0;
  for (const char* rules : {"", "--layout=slots", "--layout=buckets", "--admit=second-use --speed=1000",
                            "--preset=sglang --block-tokens=512", "--cpu-mem-gb=0.5 --admit=on-eviction",
                            "--tensor-parallel=4 --copies=2", "--warm=1 --params=trace.evict_share=0.2"}) {
    const std::string flags = seeded(++seed, 40) + " --capacity-blocks=16 " + rules;
    double read = 0;
    double written = 0;
    std::set<std::string, std::less<>> files;
    size_t most_files = 0;
    const auto observe = [&](const ModelledOperation& operation) {
      using Kind = ModelledOperation::Kind;
      if (operation.kind == Kind::read) read += static_cast<double>(operation.bytes);
      if (operation.kind == Kind::write && operation.bytes > kMiB)
        written += static_cast<double>(operation.bytes);
      if (operation.kind == Kind::create) files.emplace(operation.path);
      if (operation.kind == Kind::remove) {
        EXPECT_EQ(files.erase(std::string(operation.path)), 1);
      }
      if (operation.kind == Kind::open) {
        EXPECT_TRUE(files.contains(operation.path)) << rules;
      }
      most_files = std::max(most_files, files.size());
      return Duration();
    };
    const Json done = replayed(flags, {.bytes_per_s = 2e9, .observer = observe}).metrics["trace"];
    const Json planned = sized(flags);
    EXPECT_EQ(done["read_blocks"], planned["read_blocks"]) << rules;
    EXPECT_EQ(done["written_blocks"], planned["written_blocks"]) << rules;
    EXPECT_GT(number_at(done, "evicted_blocks"), 0) << rules;
    EXPECT_EQ(read, number_at(done, "read_blocks") * kBlockOf8B) << rules;
    EXPECT_GE(written, number_at(done, "written_blocks") * kBlockOf8B) << rules;
    EXPECT_LE(most_files, flags.find("parallel") != std::string::npos  ? 64
                          : flags.find("buckets") != std::string::npos ? 40
                                                                       : 16)
        << rules;
  }
}

TEST_F(KvTrace, TheFirstTokenIsGivenWithAndWithoutStorage) {
  const std::string flags = save(line(0, 1024, "1,2") + line(10'000, 1536, "1,2,3")) +
                            " --prefill-tokens-per-s=1024 --generation-mode=none --tensor-parallel=2";
  const Result fast = replayed(flags, {.bytes_per_s = 8 * kBlockOf8B});
  EXPECT_NEAR(number_at(fast.metrics, "offload.first_token_s.p50"), 0.25 + 0.5, 0.01);
  EXPECT_NEAR(number_at(fast.metrics, "offload.first_token_without_s.max"), 1.5, 1e-6);
  EXPECT_NEAR(number_at(fast.metrics, "offload.saving_s"), 0.75 / 2, 1e-6);
  EXPECT_NEAR(number_at(fast.metrics, "offload.freed_accelerator_s"), 2, 1e-6);
  EXPECT_NEAR(number_at(fast.metrics, "offload.break_even_bytes_per_s"), 2 * kBlockOf8B, 1);
  EXPECT_FALSE(has_finding(fast.findings, "recompute_is_faster"));
  EXPECT_TRUE(
      has_finding(replayed(flags, {.bytes_per_s = 1.9 * kBlockOf8B}).findings, "recompute_is_faster"));
  // Memory would have served the second request too.
  EXPECT_EQ(number_at(replayed(flags + " --gpu-mem-gb=1").metrics, "offload.saving_s"), 0);
}

TEST_F(KvTrace, StorageThatFallsBehindIsNamedAndEndsOnTime) {
  const Result result = replayed(seeded(3, 100) + " --duration=3", {.bytes_per_s = kBlockOf8B});
  EXPECT_TRUE(has_finding(result.findings, "storage_behind_trace"));
  EXPECT_FALSE(has_finding(result.findings, "replay_late"));
  EXPECT_GT(number_at(result.metrics, "trace.unfinished_requests"), 10);
}

TEST_F(KvTrace, ASearchFindsTheCopiesThatFillTheLink) {
  // After the first, each request reads one block and writes one.
  std::string text;
  for (uint64_t i = 0; i < 40; ++i) text += line(1000 * i, 1024, fmt::format("0,{}", i + 1));
  const Result result =
      simulate("whatif kvcache search --cache-dir=/kv --probe-time=6 --max-p99=0.6 --trace=" + save(text),
               {.bytes_per_s = 7 * kBlockOf8B})
          .result;
  EXPECT_EQ(number_at(result.metrics, "max_copies"), 3);
}

TEST_F(KvTrace, FormatsAreToldApart) {
  const std::string qwen = R"({"chat_id": 1, "timestamp": 0.5, "input_length": 40, "hash_ids": [7,8,9]}
{"chat_id": 2, "timestamp": 30.5, "input_length": 32, "hash_ids": [6,8]}
{"chat_id": 3, "timestamp": 60.5, "input_length": 48, "hash_ids": [7,8,5]})";
  const Json lines = sized(save(qwen));
  EXPECT_THAT(counts(lines), testing::ElementsAre(2, 5, 0));
  EXPECT_EQ(number_at(lines, "length_s"), 60);
  EXPECT_EQ(number_at(lines, "block_tokens"), 16);

  const std::string agent =
      R"({"block_size": 64, "requests": [{"t": 0, "in": 130, "hash_ids": [1,2]},)"
      R"({"t": 9000, "type": "subagent", "requests": [{"t": 5, "in": 64, "hash_ids": [1]}]}]})"
      "\n";
  const Json twice = sized(save(agent + agent));
  EXPECT_THAT(counts(twice), testing::ElementsAre(2, 4, 0));
  EXPECT_EQ(number_at(twice, "length_s"), 300);
}

TEST_F(KvTrace, AFileAsUsersSaveItIsTheSameTrace) {
  const std::string first = line(0, 1024, "1,2");
  const std::string second = line(700, 1536, "1,2,3");
  std::string wide = "\xff\xfe";
  for (const char letter : first + second) wide += {letter, '\0'};
  const auto hash = [&](const std::string& text) {
    return simulate("whatif kvcache datasize --trace=" + save(text)).result.settings_hash;
  };
  for (const std::string& text :
       {"\xef\xbb\xbf" + first + second, "\n" + first + "\r\n\r\n" + second, "My trace\n" + first + second,
        second + first, "[" + first + "," + second + "]", wide,
        replace_all(first + second, "hash_ids", "Hash_IDs")})
    EXPECT_EQ(hash(text), hash(first + second)) << text;
  EXPECT_NE(hash(first + line(700, 1536, "1,4,3")), hash(first + second));
}

TEST_F(KvTrace, BadTracesAreRefusedWithTheCause) {
  const std::string good = line(0, 1024, "1,2");
  EXPECT_THAT(refusal(good + "\n" + good.substr(0, 30) + "\n" + good), HasSubstr(".jsonl:3 "));
  EXPECT_THAT(refusal(good.substr(0, 30) + "\n" + good), HasSubstr(".jsonl:1 "));
  EXPECT_THAT(refusal(good + line(1, 1024, "1,2,3,4")),
              testing::AllOf(HasSubstr(".jsonl:2:"), HasSubstr("--trace-block-tokens, perhaps 256")));
  EXPECT_THAT(refusal(good + replace_all(good, ": 0,", ": 0.5,")), HasSubstr("--time-unit"));
  EXPECT_THAT(refusal(line(1'790'000'000, 1024, "1,2")), HasSubstr("--time-unit"));
  EXPECT_THAT(refusal("TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 18:15:46,374,44\n"),
              HasSubstr("without prefixes"));
  EXPECT_THAT(refusal(R"({"timestamp": 0, "input_length": 5})"), HasSubstr("Without prefixes"));
  EXPECT_THAT(refusal(""), HasSubstr("no requests"));
  EXPECT_THAT(refusal(good, " --warm=5"), HasSubstr("leaves no request"));
  EXPECT_THAT(refusal(good, " --tensor-parallel=3"), HasSubstr("8 KV heads"));
  EXPECT_THAT(refusal_of([] { scenario_for("--layout=slots"); }), HasSubstr("only to a trace"));
}

}  // namespace
}  // namespace stoker::kvcache
