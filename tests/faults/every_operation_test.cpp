// Each workload runs on the virtual clock once for every operation that it makes, with that one going wrong.
#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "engine/cluster/thread_cluster.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/describe.h"
#include "tests/faults/kept_files.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"
#include "workloads/formats/format.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

struct TinyJob {
  std::string name;
  std::string words;
  int lanes = 1;
  int ranks = 1;        ///< the last of them has the faulty store
  std::string reaches;  ///< a metric that is above 0 only if the job does what its name says
};

void PrintTo(const TinyJob& job, std::ostream* out) { *out << job.words; }

/// The loaders other than the batch and the window loader of one sample a file.
std::vector<TinyJob> format_jobs() {
  const std::string run =
      "training retinanet run --data-dir=/d --params=dataset.num_files_train=2"
      " --params=dataset.num_samples_per_file=4 --params=dataset.record_length_bytes=40000"
      " --params=reader.batch_size=2 --params=reader.read_threads=2 --params=train.epochs=1"
      " --params=train.computation_time=0.01 --params=dataset.format=";
  std::vector<TinyJob> jobs = {
      {"RecordStreams", run + "tfrecord --params=reader.transfer_size=64KiB --params=reader.shuffle_size=0"},
      {"RowGroups", run + "parquet --params=dataset.parquet.row_group_size=2"
                          " --params=storage.storage_options.prefetch_window=1"},
      {"FileWindow", run + "npy --o-direct --num-accelerators=2", 2},
      {"Evaluation", run + "tfrecord --params=workflow.evaluation=true --params=dataset.num_files_eval=1"},
  };
  if (formats::hdf5_format().content != nullptr) {
    jobs.push_back({"Hdf5Chunks", run + "hdf5 --params=dataset.hdf5.chunk_dims=1,100,200"
                                        " --params=train.total_training_steps=2"});
  }
  return jobs;
}

std::vector<TinyJob> tiny_jobs() {
  const std::string dataset =
      " --data-dir=/d --params=dataset.num_files_train=8 --params=dataset.record_length_bytes=40000"
      " --params=dataset.record_length_bytes_stdev=0";
  const std::string steps = dataset +
                            " --num-accelerators=2 --params=reader.batch_size=1 --params=train.epochs=1"
                            " --params=reader.read_threads=2 --params=train.computation_time=0.01";
  const std::string saves =
      " --params=workflow.checkpoint=true --params=checkpoint.checkpoint_folder=/c"
      " --params=model.model_size_bytes=1MB --params=checkpoint.steps_between_checkpoints=2";
  const std::string checkpoint =
      "checkpointing llama3-8b run --checkpoint-folder=/c --scale=0.000001 --num-processes=2"
      " --num-checkpoints-read=1 --params=checkpoint.time_between_checkpoints=0.01 --num-checkpoints-write=";
  const std::string kvcache =
      "kvcache tiny-1b run --cache-dir=/k --trials=1 --num-users=2 --scale=0.0001 --duration=";
  const std::string documents =
      " --enable-rag --rag-num-docs=1 --params=rag.chunks_per_document=1 --params=rag.chunks_per_request=1"
      " --params=rag.chance=1";
  const std::string index = " --storage-root=/v --distribution=synthetic --num-vectors=1000 --dimension=16";
  const std::string search = index + " --search-ef=10 --queries=2 --num-query-processes=2";
  std::vector<TinyJob> jobs = {
      {"Generation", "training unet3d datagen" + dataset, 3},
      {"GenerationOnTwoRanks", "training retinanet datagen" + dataset, 1, 2},
      {"Unet3d", "training unet3d run" + steps},
      {"Unet3dDirect", "training unet3d run --o-direct" + steps, 2},
      {"RetinaNet", "training retinanet run" + steps, 2},
      {"TrainingWithoutReaders", "training unet3d run" + steps + " --params=reader.read_threads=0"},
      {"TrainingOnTwoRanks", "training retinanet run" + steps, 1, 2},
      {"TrainingThatSaves", "training unet3d run" + steps + saves, 2},
      {"TrainingThatSavesBehind", "training unet3d run" + steps + saves + " --params=checkpoint.async=true"},
      {"TrainingSearch", "training retinanet search --max-accelerators=2 --probe-time=0.02" + dataset +
                             " --params=reader.batch_size=1 --params=reader.read_threads=1"
                             " --params=train.computation_time=0.01"},
      {"Checkpoints", checkpoint + "1", 2},
      {"CheckpointsBehind", checkpoint + "2 --async --keep-last=1"},
      {"CheckpointsOnTwoRanks", checkpoint + "1 --rank-shift", 1, 2},
      {"KvCache", kvcache + "0.4 --option=1", 3},
      {"KvCacheOnTwoRanks", kvcache + "0.4 --option=3", 1, 2},
      {"KvCacheServing", kvcache + "0.3 --mode=serving", 2},
      {"KvCacheReturning", kvcache + "0.1 --mode=returning --context-tokens=4096 --params=serving.returns=1"},
      {"KvCacheThatEvicts", kvcache + "0.8 --option=1 --o-direct --storage-capacity-gb=0.00004", 1, 1,
       "options.1.latency_s.eviction.count"},
      {"KvCacheThatDemotes", kvcache + "0.8 --option=2 --o-direct --cpu-mem-gb=0.2", 1, 1,
       "options.2.latency_s.demotion.count"},
      {"KvCacheWithDocuments", kvcache + "0.3 --option=1 --o-direct" + documents},
      {"KvCacheServingDocuments", kvcache + "0.3 --mode=serving --o-direct" + documents},
      {"KvCacheSearch",
       "kvcache tiny-1b search --cache-dir=/k --scale=0.0001 --context-tokens=16 --o-direct"
       " --params=serving.returns=1 --max-users=1 --probe-time=0.1"},
      {"IndexBuild", "vectordb DISKANN datagen" + index, 2},
      {"DiskAnn", "vectordb DISKANN run" + search, 2},
      {"Aisaq", "vectordb AISAQ run --max-degree=4 --inline-pq=3" + search},
      {"QueriesOnTwoRanks", "vectordb DISKANN run" + search, 1, 2},
      {"QueriesAtAFixedRate", "vectordb DISKANN run --arrival-rate=100 --beam-width=2" + search},
      {"VectorSearch",
       "vectordb DISKANN search --search-ef=2 --search-limit=2 --max-clients=2"
       " --probe-time=0.01" +
           index},
      {"ModelLoad", "modelload run --data-dir=/m --model-size=2MB --repeats=2 --num-processes=3", 3},
      {"Scratch", "scratch run --data-dir=/s --duration=0.02 --working-set=256KiB --num-processes=2", 2},
      {"IoAtADepth", "io run --data-dir=/i --size=1MiB --duration=0.005 --depth=2 --read-percent=50 --sync",
       2},
      {"IoAtARate", "io run --data-dir=/i --size=1MiB --duration=0.01 --rate=800 --max-depth=2 --open-each",
       1, 2},
      {"Precondition",
       "precondition run --data-dir=/p --size=1MiB --passes=0 --round-time=0.01 --steady-within=1000 "
       "--writers=2",
       2},
  };
  std::ranges::move(format_jobs(), std::back_inserter(jobs));
  return jobs;
}

/// Is told the operation's number, from 1. It throws to fail the operation, or returns a delay.
using Mishap = std::function<Duration(uint64_t)>;

Execution run_tiny_job(const TinyJob& job, const Mishap& mishap) {
  const Request request = request_of("whatif " + job.words + " --io-timeout=2");
  Execution first;
  run_on_thread_cluster(job.ranks, [&](Cluster& cluster) {
    StoreModel model{.open_time = 1ms, .read_time = 2ms, .write_time = 3ms, .sync_time = 1ms};
    uint64_t operations = 0;
    if (cluster.rank() == job.ranks - 1)
      model.observer = [&](const ModelledOperation&) { return mishap(++operations); };
    Environment environment = simulated(model, job.lanes);
    environment.host->name = fmt::format("host{}", cluster.rank());
    environment.cluster = &cluster;
    Execution execution = execute(request, environment);
    if (cluster.rank() == 0) first = std::move(execution);
  });
  return first;
}

class EveryOperation : public testing::TestWithParam<TinyJob> {
 protected:
  void SetUp() override {
    const Execution healthy = run_tiny_job(GetParam(), [this](uint64_t number) {
      operations_ = number;
      return Duration{};
    });
    ASSERT_NE(healthy.result.verdict, Verdict::error) << dump_json(healthy.result.findings);
    ASSERT_GE(operations_, 4);
    if (!GetParam().reaches.empty()) {
      ASSERT_GT(number_at(healthy.result.metrics, GetParam().reaches), 0);
    }
    RecordProperty("operations", std::to_string(operations_));
  }

  /// An error that names its cause first, has no figure of merit, and can still be saved and shown.
  static void expect_broken(const Execution& run, const std::string& cause) {
    const Result& result = run.result;
    ASSERT_EQ(result.verdict, Verdict::error);
    ASSERT_FALSE(result.findings.empty());
    EXPECT_THAT(result.findings[0].message, HasSubstr(cause));
    EXPECT_TRUE(tracked_metrics(result).empty()) << dump_json(result.metrics);
    EXPECT_THAT(describe_result(result), testing::StartsWith("ERROR"));
    EXPECT_EQ(companion_files(run.evidence, result).size(), 1) << "a summary.json would pass for a result";
  }

  uint64_t operations_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Workloads, EveryOperation, testing::ValuesIn(tiny_jobs()),
                         [](const auto& job) { return job.param.name; });

TEST_P(EveryOperation, ThatFailsEndsTheRun) {
  for (uint64_t bad = 1; bad <= operations_ && !HasFailure(); bad += failure_stride(operations_)) {
    SCOPED_TRACE(fmt::format("operation {} of {}", bad, operations_));
    const Mishap once = [bad](uint64_t number) {
      if (number == bad) throw Failure("the drive failed.");
      return Duration{};
    };
    expect_broken(run_tiny_job(GetParam(), once), "the drive failed.");
  }
}

TEST_P(EveryOperation, AfterWhichAllFailIsTheOneReported) {
  for (uint64_t bad = 1; bad <= operations_ && !HasFailure(); bad += failure_stride(operations_)) {
    SCOPED_TRACE(fmt::format("operation {} of {}", bad, operations_));
    const Mishap for_good = [bad](uint64_t number) {
      if (number >= bad) throw Failure(number == bad ? "the drive failed." : "it is still gone.");
      return Duration{};
    };
    expect_broken(run_tiny_job(GetParam(), for_good), "the drive failed.");
  }
}

TEST_P(EveryOperation, ThatHangsIsTimedOut) {
  for (uint64_t bad = 1; bad <= operations_ && !HasFailure(); bad += failure_stride(operations_)) {
    SCOPED_TRACE(fmt::format("operation {} of {}", bad, operations_));
    const Mishap hang = [bad](uint64_t number) { return number == bad ? Duration(1h) : Duration{}; };
    const Execution run = run_tiny_job(GetParam(), hang);
    expect_broken(run, "hung for more than 2");
    EXPECT_LT(run.result.run.elapsed_s, 10);
  }
}

}  // namespace
}  // namespace stoker
