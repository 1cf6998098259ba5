// Whole runs on the virtual clock, where every figure can be worked out, and the scores of doctored evidence.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "engine/base/units.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/describe.h"
#include "reporting/metrics/load_curve.h"
#include "tests/support/simulate.h"
#include "tests/support/support.h"
#include "workloads/vectordb/report/score.h"

namespace stoker::vectordb {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// A list of 41 at a beam of 8 is the entry point and then five full rounds: 6 ms a query.
Execution walk(const std::string& flags, int cores = 1) {
  return simulate(
      "whatif vectordb DISKANN run --storage-root=/v --distribution=synthetic --search-ef=41 " + flags,
      {.read_time = 1ms}, cores);
}

std::string refusal_to_plan(const std::string& words) {
  return refusal_of([&] { plan_request(request_of(words), simulated()); });
}

TEST(VectorQueries, TakeTheirRoundsTimesTheReadTime) {
  const Json metrics = walk("--queries=100").result.metrics;
  EXPECT_EQ(metrics["reads_per_query"], 41);
  EXPECT_EQ(metrics["rounds_per_query"], 6);
  EXPECT_EQ(metrics["read_bytes"], 100 * 41 * 8192);
  EXPECT_DOUBLE_EQ(number_at(metrics, "latency_s.query.max"), 0.006);
  EXPECT_NEAR(number_at(metrics, "qps"), 1 / 0.006, 1e-6);
  EXPECT_TRUE(metrics["recall"].is_null());
}

TEST(VectorQueries, WaitForTheirWholeBatchThoughTheReferenceDividesIt) {
  const Execution run = walk("--queries=40 --batch-size=4 --num-query-processes=5");
  EXPECT_DOUBLE_EQ(number_at(run.result.metrics, "latency_s.query.max"), 0.024);
  EXPECT_NEAR(number_at(run.result.metrics, "reference.mean_latency_ms"), 6, 1e-9);
  EXPECT_NEAR(number_at(run.result.metrics, "qps"), 5 / 0.006, 1e-6);
  EXPECT_EQ(run.evidence.series().intervals.at(0).work, 40);
  EXPECT_EQ(run.evidence.series().intervals.at(0).latency.count(), 40);
}

TEST(VectorQueries, AreTheSameWorkOnAnyNumberOfLanes) {
  const auto offsets_read = [](int cores) {
    std::vector<uint64_t> offsets;
    const auto note = [&offsets](const ModelledOperation& operation) {
      if (operation.kind == ModelledOperation::Kind::read) offsets.push_back(operation.offset);
      return Duration(1ms);
    };
    simulate(
        "whatif vectordb run --storage-root=/v --distribution=synthetic --queries=23 --num-query-processes=5",
        {.observer = note}, cores);
    std::sort(offsets.begin(), offsets.end());
    return offsets;
  };
  const std::vector<uint64_t> offsets = offsets_read(1);
  EXPECT_EQ(offsets.size(), 23 * 200);
  EXPECT_EQ(offsets, offsets_read(3));
}

TEST(VectorQueries, StartAFractionOfASecondApartInTheReferencesOrder) {
  const Json metrics = walk("--queries=4 --num-query-processes=4 --query-order=reference").result.metrics;
  EXPECT_DOUBLE_EQ(number_at(metrics, "seconds"), 0.75 + 0.006);
}

TEST(VectorQueries, AtARateThatIsMetWaitOnlyForStorage) {
  const Result result = walk("--runtime=2 --arrival-rate=100 --num-query-processes=8").result;
  EXPECT_EQ(result.verdict, Verdict::pass);
  EXPECT_EQ(result.metrics["queries"], 200);
  EXPECT_NEAR(number_at(result.metrics, "qps"), 100, 0.3);
  EXPECT_DOUBLE_EQ(number_at(result.metrics, "latency_s.query.max"), 0.006);
}

TEST(VectorQueries, AtTooHighARateCountTheirTimeInTheQueue) {
  // The last query is due at about 400 ms, and ends at about 600 ms.
  const Result counted = walk("--queries=100 --arrival-rate=250").result;
  EXPECT_NEAR(number_at(counted.metrics, "latency_s.query.max"), 0.6 - 0.4, 0.03);
  EXPECT_EQ(counted.verdict, Verdict::fail);

  const Result timed = walk("--runtime=0.6 --arrival-rate=250").result;
  EXPECT_NEAR(number_at(timed.metrics, "unsent_queries"), 150 - 0.62 / 0.006, 4);
  EXPECT_TRUE(has_finding(timed.findings, "rate_not_met"));
}

TEST(VectorQueries, AtARateQueueAsRandomArrivalsDo) {
  const Result result = simulate(
                            "whatif vectordb DISKANN search --storage-root=/v --distribution=synthetic "
                            "--search-ef=1 --search-limit=1 --max-clients=1 --probe-time=0.6",
                            {.read_time = 2ms})
                            .result;
  const load_curve::Curve curve = load_curve::curve_in(result).value_or(load_curve::Curve());
  ASSERT_EQ(curve.points.size(), 11);
  EXPECT_NEAR(curve.points[4].offered_per_s, 250, 1e-6);
  EXPECT_NEAR(curve.points[0].latency(Percentile::p50).value_or(0), 0.002, 2e-5);
  EXPECT_GT(curve.points[7].latency(Percentile::p99), 0.006);
  EXPECT_FALSE(curve.points[10].kept_up);
  EXPECT_EQ(result.metrics["curve"].size(), 1);
}

TEST(VectorQueries, SweepTheListSize) {
  const Json metrics = walk("--queries=10 --search-ef=81,17").result.metrics;
  ASSERT_EQ(metrics["curve"].size(), 2);
  EXPECT_DOUBLE_EQ(number_at(metrics["curve"][0], "latency_s.query.max"), 0.003);
  EXPECT_DOUBLE_EQ(number_at(metrics, "latency_s.query.max"), 0.011);
  EXPECT_EQ(metrics["read_bytes"], 10 * (81 + 17) * 8192);
}

TEST(VectorQueries, OnAisaqAlsoWaitForTheCodesThatAreNotInline) {
  const std::string run =
      "whatif vectordb AISAQ run --storage-root=/v --distribution=synthetic --search-ef=41 --queries=3 "
      "--num-vectors=1e9";
  const Json metrics = simulate(run, {.read_time = 1ms}).result.metrics;
  EXPECT_EQ(metrics["rounds_per_query"], 12);
  EXPECT_NEAR(number_at(metrics, "code_reads_per_query"), 41 * 48, 1);
  EXPECT_EQ(simulate(run + " --inline-pq=64", {.read_time = 1ms}).result.metrics["rounds_per_query"], 6);
}

TEST(VectorPlan, SearchMemoryIsTheCodesOnlyForDiskAnn) {
  const auto memory = [](const std::string& index, const std::string& vectors) {
    return plan_request(
               request_of("whatif vectordb " + index + " run --storage-root=/v --num-vectors=" + vectors),
               simulated())
        .plan.needs.memory_bytes;
  };
  EXPECT_EQ(memory("DISKANN", "1e7") - memory("DISKANN", "1e6"), uint64_t{9'000'000} * 512);
  EXPECT_EQ(memory("AISAQ", "1e9"), memory("AISAQ", "1e6"));
}

TEST(VectorPlan, TenMillionVectorsBuildWithinAnyFairBudget) {
  for (const uint64_t gib : {1, 4, 32}) {
    const std::string words =
        "whatif vectordb datasize --num-vectors=1e7 --build-memory=" + std::to_string(gib) + "GiB";
    const Plan plan = plan_request(request_of(words), simulated()).plan;
    EXPECT_LE(plan.needs.memory_bytes, gib * kGiB);
    EXPECT_GT(number_at(plan.sizing, "build_shards"), 1);
  }
  EXPECT_THAT(refusal_to_plan("whatif vectordb datasize --num-vectors=1e7 --build-memory=100MiB"),
              HasSubstr("Give --build-memory"));
}

TEST(VectorPlan, RefusesFlagsThatCannotBeMeant) {
  const std::string run = "whatif vectordb run --storage-root=/v ";
  EXPECT_THAT(refusal_to_plan(run + "--search-ef=5"), HasSubstr("too short a list for 10 answers"));
  EXPECT_THAT(refusal_to_plan(run + "--search-ef=10,000"), HasSubstr("write 1000"));
  EXPECT_THAT(refusal_to_plan(run + "--runtime=5 --queries=5"), HasSubstr("cannot go with --runtime"));
  EXPECT_THAT(refusal_to_plan(run + "--vdb-engine=native --port=1"), HasSubstr("is for the milvus engine"));
  EXPECT_THAT(refusal_to_plan(run + "--collection=../up"), HasSubstr("cannot name a folder"));
  EXPECT_THAT(refusal_to_plan(run + "--params=index.max_degre=4"), HasSubstr("max_degree"));
  EXPECT_THAT(refusal_to_plan("whatif vectordb HNSW run null"), HasSubstr("no synthetic graph"));
}

TEST(VectorRules, BindClosedRunsToMilvusAndTheDefinedScales) {
  const std::string native =
      refusal_to_plan("closed vectordb configview --vdb-engine=native --num-vectors=5000 --arrival-rate=9");
  for (const char* rule : {"rule 5.1.1", "rule 5.6.2", "rule 5.6.4"}) EXPECT_THAT(native, HasSubstr(rule));
}

TEST(VectorRules, SendATokenInTheClearOnlyToThisHostUnlessTold) {
  // Sizing contacts no server.
  const std::string sizing = "whatif vectordb datasize --vdb-engine=milvus --host=";
  setenv("MILVUS_TOKEN", "root:Milvus", 1);
  EXPECT_THAT(refusal_to_plan(sizing + "milvus.invalid"), HasSubstr("unencrypted"));
  for (const char* allowed : {"milvus.invalid --tls=true", "milvus.invalid --tls=false", "127.0.0.1"})
    EXPECT_NO_THROW(plan_request(request_of(sizing + allowed), simulated()));
  unsetenv("MILVUS_TOKEN");
}

/// A run whose two queries have the true neighbours 0, 1 and 2, 3.
Evidence answered_with(const std::vector<std::vector<int64_t>>& answers) {
  Evidence evidence = walk("--queries=100").evidence;
  auto own = evidence.ranks[0].workload.get<VectorEvidence>();
  own.truth = {{0, 1}, {2, 3}};
  own.points[0].answers = answers;
  evidence.ranks[0].workload = own;
  return evidence;
}

TEST(VectorScore, RecallCountsEachTrueNeighbourOnceAndIsAlwaysShown) {
  const Result result = assess(answered_with({{1, 0}, {2, 2}}));
  EXPECT_EQ(result.metrics["recall"], 0.75);
  EXPECT_THAT(headline_of(result), HasSubstr("167 QPS, recall 0.750, P99 6"));
}

TEST(VectorScore, AnAnswerAsNearAsTheLastTrueNeighbourIsRightOnce) {
  Evidence evidence = answered_with({{0, 7}, {8, 8}});
  EXPECT_EQ(assess(evidence).metrics["recall"], 0.25);
  Json& own = evidence.ranks[0].workload;
  own["tie_distances"] = {2, 5};
  own["points"][0]["distances"] = {{1, 2}, {5, 5}};
  EXPECT_EQ(assess(evidence).metrics["recall"], 0.75);
  own["points"][0]["distances"][0][1] = 2.5;
  EXPECT_EQ(assess(evidence).metrics["recall"], 0.5);
}

TEST(VectorScore, ShuffledGroundTruthMakesTheRunInvalid) {
  const Result result = assess(answered_with({{2, 3}, {0, 1}}));
  EXPECT_EQ(result.verdict, Verdict::invalid);
  EXPECT_TRUE(has_finding(result.findings, "no_recall"));
}

TEST(VectorScore, FailedQueriesEarnNothing) {
  Evidence evidence = answered_with({{0, 1}, {}});
  evidence.ranks[0].workload["points"][0]["failed_queries"] = 100;
  const Result result = assess(evidence);
  EXPECT_NEAR(number_at(result.metrics, "qps"), 1 / 0.006, 1e-6);
  EXPECT_EQ(result.verdict, Verdict::fail);
}

TEST(VectorScore, OneFailedQueryAmongManyFailsTheRun) {
  Evidence evidence = answered_with({{0, 1}, {2, 3}});
  evidence.ranks[0].workload["points"][0]["queries"] = 100'000;
  EXPECT_EQ(assess(evidence).verdict, Verdict::pass);
  evidence.ranks[0].workload["points"][0]["failed_queries"] = 1;
  EXPECT_EQ(assess(evidence).verdict, Verdict::fail);
}

TEST(VectorScore, AServersReadsAreTheDevicesOrUnknown) {
  Evidence evidence = answered_with({{0, 1}, {2, 3}});
  evidence.plan.settings["vdb_engine"] = "milvus";
  evidence.plan.settings["num_vectors"] = 1'000'000;
  evidence.run.division = Division::closed;
  Score score = score_run(evidence);
  EXPECT_TRUE(score.metrics["read_bytes_per_s"].is_null());
  EXPECT_TRUE(has_finding(score.findings, "storage_unverified"));
  EXPECT_TRUE(has_finding(score.findings, "small_scale"));

  Phase& queries = evidence.ranks[0].phases.back();
  queries.name = "any label";
  queries.counter = "device nvme0n1";
  queries.device_read_bytes = 600 * 8192;
  queries.device_reads = 600;
  // A second rank on the host sees the same device.
  evidence.ranks.push_back(evidence.ranks[0]);
  score = score_run(evidence);
  EXPECT_NEAR(number_at(score.metrics, "iops"), 1000, 1e-6);
  EXPECT_FALSE(has_finding(score.findings, "cache_served"));

  evidence.ranks[0].phases.back().device_read_bytes = 0;
  EXPECT_TRUE(has_finding(score_run(evidence).findings, "cache_served"));
}

}  // namespace
}  // namespace stoker::vectordb
