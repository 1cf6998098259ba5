// The stream and row-group loaders, drawn times and evaluation, on the virtual clock.
#include <fmt/core.h>
#include <rapidcheck.h>

#include <map>

#include "accelerators/time_law.h"
#include "engine/base/statistics.h"
#include "engine/base/text.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"

namespace stoker::training {
namespace {

using namespace std::chrono_literals;

struct Traffic {
  struct Read {
    std::string path;
    uint64_t offset;
    uint64_t bytes;
    TimePoint at;
  };
  std::vector<Read> reads;
  std::map<std::string, int> opens;
  uint64_t peak = 0;
  Result result;

  double metric(const std::string& key) const { return number_at(result.metrics, key); }
};

/// One epoch of records of 10,000 bytes, in batches of 10 that compute for 100 ms, unless `keys` differ.
Traffic traffic_of(const std::string& keys, Duration read_time = 1ms) {
  std::string words = "whatif training retinanet run --data-dir=/d";
  for (const std::string& key : split("reader.batch_size=10 train.computation_time=0.1 train.epochs=1 "
                                      "dataset.record_length_bytes=10000 " +
                                          keys,
                                      " "))
    words += key.starts_with("--") ? " " + key : " --params=" + key;
  Traffic traffic;
  uint64_t open = 0;
  const auto observer = [&](const ModelledOperation& operation) {
    using Kind = ModelledOperation::Kind;
    const std::string path(operation.path);
    if (operation.kind == Kind::close) --open;
    if (operation.kind == Kind::read)
      traffic.reads.push_back({path, operation.offset, operation.bytes, operation.at});
    if (operation.kind == Kind::open) {
      traffic.peak = std::max(traffic.peak, ++open);
      ++traffic.opens[path];
    }
    return Duration{};
  };
  traffic.result = simulate(words, {.read_time = read_time, .observer = observer}).result;
  return traffic;
}

TEST(StreamLoading, ReadsEachFileOnceInOrderWithOneOpenForEachReader) {
  const Traffic traffic = traffic_of(
      "dataset.format=tfrecord dataset.num_files_train=12 dataset.num_samples_per_file=20 "
      "reader.read_threads=3 "
      "reader.transfer_size=65536 --num-accelerators=2");
  EXPECT_EQ(traffic.peak, 6);
  EXPECT_EQ(traffic.opens.size(), 12);
  std::map<std::string, uint64_t> reached;
  for (const Traffic::Read& read : traffic.reads) {
    EXPECT_EQ(read.offset, reached[read.path]);
    EXPECT_EQ(read.offset % 65536, 0);
    reached[read.path] += read.bytes;
  }
  for (const auto& [path, bytes] : reached) EXPECT_NEAR(bytes, 20 * 10'000, 20 * 100);
}

TEST(StreamLoading, HasHalfTheAuWhenABatchTakesTwiceItsComputeToRead) {
  // Two readers of one record in 40 ms give a batch in 200 ms.
  const Traffic traffic = traffic_of(
      "dataset.format=tfrecord dataset.num_files_train=200 reader.read_threads=2 reader.sample_shuffle=off",
      40ms);
  EXPECT_DOUBLE_EQ(traffic.metric("au_percent"), 50);
}

TEST(StreamLoading, ReadsOnlyItsBuffersAhead) {
  const Traffic traffic = traffic_of(
      "dataset.format=tfrecord dataset.num_files_train=200 reader.read_threads=2 reader.shuffle_size=7", 1us);
  const auto early = [](const Traffic::Read& read) { return read.at.time_since_epoch() < 50ms; };
  // The first batch, two prefetched, the shuffle buffer, and two records for each reader.
  EXPECT_EQ(std::ranges::count_if(traffic.reads, early), 10 + 20 + 7 + 4);
}

TEST(ShardLoading, StreamsEachShardOnceInRequestsOfTheGivenSize) {
  const Traffic traffic = traffic_of(
      "dataset.format=tar dataset.num_files_train=12 dataset.num_samples_per_file=25 reader.read_threads=3 "
      "reader.request_size=4096 --num-accelerators=2");
  EXPECT_EQ(traffic.peak, 6);
  EXPECT_EQ(traffic.opens.size(), 12);
  std::map<std::string, uint64_t> reached;
  for (const Traffic::Read& read : traffic.reads) {
    EXPECT_EQ(read.offset, reached[read.path]);
    EXPECT_EQ(read.bytes, std::min<uint64_t>(4096, 25 * 10'752 + 1024 - read.offset));
    reached[read.path] += read.bytes;
  }
  EXPECT_EQ(traffic.metric("read_bytes"), 12 * (25 * 10'752 + 1024));
}

TEST(ShardLoading, IsAsFastAsTheWorkersThatHaveAShard) {
  const auto au = [](int shards, int workers) {
    const std::string keys = fmt::format(
        "dataset.format=tar dataset.num_files_train={} dataset.num_samples_per_file=2000 "
        "reader.read_threads={} reader.preprocess_time=0.08",
        shards, workers);
    return traffic_of(keys, 1ns).metric("au_percent");
  };
  // A worker makes a batch in 800 ms, and a step takes 100.
  EXPECT_NEAR(au(4, 4), 50, 0.3);
  EXPECT_NEAR(au(2, 4), 25, 0.2);
  EXPECT_NEAR(au(1, 0), 100.0 / 9, 0.01);
}

TEST(ShardLoading, ReadsOnlyItsBatchesAndItsShuffleBufferAhead) {
  const Traffic traffic = traffic_of(
      "dataset.format=tar dataset.num_files_train=200 reader.read_threads=2 reader.prefetch_size=4 "
      "reader.shuffle_size=7 reader.request_size=1MiB",
      1us);
  const auto early = [](const Traffic::Read& read) { return read.at.time_since_epoch() < 50ms; };
  EXPECT_EQ(std::ranges::count_if(traffic.reads, early), 10 + 2 * (20 + 7));
}

TEST(RequestSize, SplitsTheReadOfAWholeFile) {
  const Traffic traffic = traffic_of("dataset.num_files_train=20 reader.request_size=4000");
  EXPECT_EQ(traffic.reads.size(), 20 * 3);
  EXPECT_EQ(traffic.metric("read_bytes"), 20 * 10'000);
}

TEST(TokenLoading, OpensForEachSampleUnlessTheFileIsMapped) {
  const std::string keys = "dataset.num_files_train=1 dataset.num_samples_per_file=50 dataset.format=";
  const Traffic plain = traffic_of(keys + "indexed_binary");
  EXPECT_EQ(plain.opens.begin()->second, 50);
  std::map<uint64_t, uint64_t> bytes_at;
  for (const Traffic::Read& read : plain.reads) bytes_at[read.offset] += read.bytes;
  for (uint64_t sample = 0; sample < 50; ++sample) EXPECT_EQ(bytes_at[sample * 10'000], 10'000);

  const Traffic mapped = traffic_of(keys + "mmap_indexed_binary reader.read_threads=1");
  EXPECT_EQ(mapped.opens.size(), 3);
  for (const auto& [path, opens] : mapped.opens) EXPECT_EQ(opens, 1);
  EXPECT_EQ(mapped.metric("read_bytes"), 50 * (8 + 8 + 10'000));
}

TEST(RowGroupLoading, ReadsFootersAndThenKeepsAWindowInFlightForEachReader) {
  const std::string keys =
      "dataset.format=parquet dataset.num_files_train=4 dataset.num_samples_per_file=500 "
      "dataset.parquet.row_group_size=5 reader.read_threads=2 ";
  const Traffic traffic = traffic_of(keys);
  EXPECT_EQ(traffic.peak, 2 * 64);
  EXPECT_EQ(traffic.result.needs.in_flight, 2 * 64);
  for (const auto& [path, opens] : traffic.opens) EXPECT_EQ(opens, 1 + 100);
  for (int nth = 0; nth < 4; ++nth) EXPECT_EQ(traffic.reads[nth].bytes, 65536);
  EXPECT_EQ(traffic_of(keys + "storage.storage_options.prefetch_workers=5").peak, 2 * 5);
  // Two readers of one group in 200 ms give a batch in that time.
  EXPECT_NEAR(traffic_of(keys + "storage.storage_options.prefetch_window=1", 200ms).metric("au_percent"), 50,
              0.3);
}

TEST(ManySampleLoading, FinishesAnyShapeWithinItsPlan) {
  EXPECT_TRUE(rc::check([] {
    const std::string format = *rc::gen::element<std::string>("parquet", "tfrecord", "tar", "npz --o-direct");
    const int accelerators = *rc::gen::inRange(1, 4);
    const int in_file = *rc::gen::inRange(2, 14);
    const int batch = *rc::gen::inRange(1, 9);
    const int files = accelerators * (2 * batch / in_file + 1) + *rc::gen::inRange(0, 7);
    const Traffic traffic = traffic_of(fmt::format(
        "dataset.format={} dataset.num_files_train={} dataset.num_samples_per_file={} reader.batch_size={} "
        "dataset.parquet.row_group_size={} reader.read_threads={} storage.storage_options.prefetch_window={} "
        "reader.shuffle_size={} reader.prefetch_size={} train.total_training_steps={} --num-accelerators={}",
        format, files, in_file, batch, *rc::gen::inRange(1, 9), *rc::gen::inRange(0, 5),
        *rc::gen::inRange(1, 6), *rc::gen::inRange(0, 9), *rc::gen::inRange(0, 3), *rc::gen::element(-1, 2),
        accelerators));
    RC_ASSERT(traffic.result.verdict == Verdict::pass);
    RC_ASSERT(traffic.peak <= traffic.result.needs.in_flight);
    RC_ASSERT(traffic.metric("read_bytes") >= accelerators * 2.0 * batch * 10'000);
    for (const auto& [path, opens] : traffic.opens) RC_ASSERT(format == "parquet" || opens == 1);
  }));
}

TEST(DrawnTimes, HaveTheMeanAndDeviationOfTheirLaw) {
  using enum TimeLaw::Kind;
  const std::pair<TimeLaw, double> laws[] = {{{fixed, 2}, 0},          {{normal, 2, 0.3}, 0.3},
                                             {{uniform, 2, 3}, 0.866}, {{gamma, 2, 4}, 1},
                                             {{exponential, 2}, 2},    {{poisson, 2}, 1.414}};
  for (const auto& [law, deviation] : laws) {
    Random random(1);
    std::vector<double> draws(20'000);
    for (double& seconds : draws) seconds = to_seconds(law.draw(random));
    EXPECT_NEAR(mean(draws), 2, 0.05);
    EXPECT_NEAR(population_deviation(draws), deviation, 0.06);
  }
}

TEST(DrawnTimes, MakeAcceleratorsWaitForTheSlowest) {
  // The longer of two times from 0 to 200 ms averages 133 ms.
  const Traffic traffic = traffic_of(
      "dataset.num_files_train=2000 reader.batch_size=1 --num-accelerators=2 "
      "train.computation_time.type=uniform "
      "train.computation_time.min=0 train.computation_time.max=0.2",
      1us);
  EXPECT_NEAR(traffic.metric("au_percent"), 75, 2);
  EXPECT_DOUBLE_EQ(traffic.metric("demand_samples_per_s"), 20);
}

TEST(Preprocessing, HoldsUpTheReaderButIsNoPartOfTheLatency) {
  const Traffic traffic =
      traffic_of("dataset.num_files_train=100 reader.read_threads=0 reader.preprocess_time=0.009");
  EXPECT_DOUBLE_EQ(traffic.metric("au_percent"), 50);
  EXPECT_NEAR(traffic.metric("latency_s.sample_read.max"), 0.001, 2e-5);
}

TEST(Evaluation, ReadsItsOwnFilesOnScheduleAndIsScoredApart) {
  const Traffic traffic = traffic_of(
      "dataset.num_files_train=20 dataset.num_files_eval=6 workflow.evaluation=true reader.batch_size_eval=2 "
      "evaluation.eval_time=0.006 evaluation.eval_after_epoch=2 evaluation.epochs_between_evals=2 "
      "train.epochs=5 "
      "reader.read_threads=0");
  EXPECT_EQ(traffic.opens.at("/d/retinanet/valid/img_5_of_6.jpeg"), 2);
  EXPECT_EQ(traffic.metric("evaluation.read_bytes"), 2 * 6 * 10'000);
  EXPECT_DOUBLE_EQ(traffic.metric("evaluation.au_percent"), 75);
  EXPECT_DOUBLE_EQ(traffic.metric("reference.eval_au_mean_percentage"), 75);
  EXPECT_EQ(traffic.metric("read_bytes"), 5 * 20 * 10'000);
  EXPECT_EQ(traffic.metric("latency_s.sample_read.count"), 5 * 20);
}

TEST(WhatIfModels, AskForTheirPublishedRates) {
  const std::pair<const char*, double> models[] = {
      {"resnet50", 400 / 0.224}, {"cosmoflow", 1 / 0.0035}, {"dlrm", 16384 / 0.000375}, {"flux", 48 / 1.35}};
  for (const auto& [model, samples_per_s] : models) {
    const Result result =
        simulate(fmt::format("whatif training {} run --data-dir=/d --params=train.epochs=1 "
                             "--params=train.total_training_steps=3 --params=dataset.num_files_train=4",
                             model))
            .result;
    EXPECT_NEAR(number_at(result.metrics, "samples_per_s"), samples_per_s, 1e-6 * samples_per_s) << model;
  }
}

}  // namespace
}  // namespace stoker::training
