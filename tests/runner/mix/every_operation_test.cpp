// A mix runs on the virtual clock once for every operation that it makes, with that one going wrong.
#include <fmt/core.h>

#include "engine/base/files.h"
#include "engine/storage/io_error.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/describe.h"
#include "reporting/metrics/mix_score.h"
#include "runner/mix/conductor.h"
#include "tests/runner/mix/simulated_stage.h"
#include "tests/support/support.h"

namespace stoker::mix {
namespace {

using namespace std::chrono_literals;

struct TinyMix {
  std::string name;
  std::string yaml;
  bool has_event = false;
};

void PrintTo(const TinyMix& mix, std::ostream* out) { *out << mix.name; }

const TinyMix kTinyMixes[] = {{"TrainingAndSaves", R"(
duration: 1s
workloads:
  - workload: training
    model: retinanet
    params: {dataset.num_files_train: 4, dataset.record_length_bytes: 40000, reader.batch_size: 1,
             reader.read_threads: 1, train.computation_time: 0.4}
  - {workload: checkpointing, model: llama3-8b, scale: 0.000001, num_processes: 1, pause: 2s, alone: false}
)"},
                              {"SearchAndScratchThroughAFailover", R"(
duration: 2s
alone: false
workloads:
  - {workload: vectordb, distribution: synthetic, num_vectors: 1000, dimension: 16, datagen: false,
     run: {search_ef: 10, arrival_rate: 1}}
  - {workload: scratch, start: 1s, working_set: 256KiB, num_processes: 1, params: {scratch.file_size: 64KiB}}
events: [{at: 1s, phase: failover}]
)",
                               true}};

class EveryOperationOfAMix : public testing::TestWithParam<TinyMix> {
 protected:
  void SetUp() override {
    const TemporaryFolder folder;
    write_file(folder / "m.yaml", "storage_dir: /simulated" + GetParam().yaml);
    mix_ = load_mix(folder / "m.yaml");
    const Result healthy = run([this](uint64_t number) { operations_ = number; }).result;
    ASSERT_EQ(healthy.verdict, Verdict::pass) << dump_json(healthy.findings);
    for (const Json& member : healthy.metrics["workloads"])
      ASSERT_GT(number_at(member, "together.bytes_per_s"), 0);
    RecordProperty("operations", std::to_string(operations_));
  }

  /// `mishap` is told each operation's number, from 1, and throws to fail it.
  Execution run(const std::function<void(uint64_t)>& mishap) const {
    uint64_t operations = 0;
    const auto observer = [&](const ModelledOperation&) {
      mishap(++operations);
      return Duration{};
    };
    SimulatedStage stage({.open_time = 20ms, .read_time = 50ms, .write_time = 50ms, .observer = observer});
    Execution execution = execute_mix(mix_, stage);
    EXPECT_EQ(stage.players_left(), 0);
    return execution;
  }

  void expect_no_pass_for_any(const std::function<void(uint64_t number, uint64_t bad)>& mishap) {
    std::map<Verdict, uint64_t> verdicts;
    for (uint64_t bad = 1; bad <= operations_ && !HasFailure(); ++bad) {
      SCOPED_TRACE(fmt::format("operation {} of {}", bad, operations_));
      try {
        const Execution broken = run([&](uint64_t number) { mishap(number, bad); });
        ++verdicts[broken.result.verdict];
        expect_broken(broken);
      } catch (const Failure& failure) {
        EXPECT_TRUE(verdicts.empty()) << "only the making of the data may leave no result";
        EXPECT_THAT(failure.what(), testing::HasSubstr(kCause));
      }
    }
    EXPECT_GT(verdicts[Verdict::error], 0);
    EXPECT_EQ(verdicts[Verdict::fail] > 0, GetParam().has_event);
  }

  /// Before any event it is an error without a figure, and after one it is a result that fails.
  static void expect_broken(const Execution& run) {
    const Result& result = run.result;
    ASSERT_THAT(result.verdict, testing::AnyOf(Verdict::error, Verdict::fail));
    EXPECT_THAT(describe_result(result), testing::HasSubstr("drive"));
    const Record record = record_of(run.evidence);
    const auto has_cause = [](const std::optional<Evidence>& own) {
      return own && cause_of_break(*own) == kCause;
    };
    EXPECT_TRUE(std::ranges::any_of(record.members, [&](const MemberRecord& member) {
      return has_cause(member.alone) || has_cause(member.together);
    })) << "the evidence of the workload that broke is kept";
    if (result.verdict == Verdict::fail) {
      EXPECT_TRUE(has_finding(result.findings, "workload_broke"));
    } else {
      EXPECT_THAT(result.findings.at(0).message, testing::HasSubstr(kCause));
      EXPECT_TRUE(tracked_metrics(result).empty()) << dump_json(result.metrics);
    }
  }

  static constexpr const char* kCause = "the drive failed.";
  Mix mix_;
  uint64_t operations_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Mixes, EveryOperationOfAMix, testing::ValuesIn(kTinyMixes),
                         [](const auto& mix) { return mix.param.name; });

TEST_P(EveryOperationOfAMix, ThatFailsKeepsItFromPassing) {
  expect_no_pass_for_any([](uint64_t number, uint64_t bad) {
    if (number == bad) throw Failure(kCause);
  });
}

TEST_P(EveryOperationOfAMix, ThatFailsOnceWithAnIoErrorIsCountedAndOutlasted) {
  constexpr uint64_t kStride = 5;
  uint64_t outlasted = 0;
  for (uint64_t bad = 1; bad <= operations_ && !HasFailure(); bad += kStride) {
    SCOPED_TRACE(fmt::format("operation {} of {}", bad, operations_));
    try {
      const Result result = run([&](uint64_t number) {
                              if (number == bad) throw IoError(kCause);
                            }).result;
      // Only what comes before a workload's first timed phase, or in its tidying, breaks it.
      ASSERT_THAT(result.verdict, testing::AnyOf(Verdict::error, Verdict::fail));
      outlasted += has_finding(result.findings, "io_errors") ? 1 : 0;
    } catch (const Failure&) {
      EXPECT_EQ(outlasted, 0) << "only the making of the data may leave no result";
    }
  }
  EXPECT_GT(outlasted, operations_ / kStride / 2);
}

TEST_P(EveryOperationOfAMix, AfterWhichAllFailKeepsItFromPassing) {
  expect_no_pass_for_any([](uint64_t number, uint64_t bad) {
    if (number >= bad) throw Failure(kCause);
  });
}

}  // namespace
}  // namespace stoker::mix
