#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/load_curve.h"
#include "workloads/vectordb/report/metrics.h"
#include "workloads/vectordb/report/score.h"

namespace stoker::vectordb {
namespace {

const FindingKind kSyntheticGraph{"synthetic_graph", Effect::informs,
                                  "The index has a real one's layout but no vectors, so there is no recall."};
const FindingKind kLowRecall{"low_recall", Effect::informs,
                             "Recall is low: compare query rates only at equal recall."};
const FindingKind kSmallScale{"small_scale", Effect::informs,
                              "The index has 1 million vectors, not the default 10 million."};

constexpr double kUsefulRecall = 0.9;
/// Of the queries that fail, or that a fixed rate leaves unsent.
constexpr double kToleratedShare = 0.01;
/// Of the time in which the queries arrive.
constexpr double kToleratedLag = 0.05;

void judge_answers(const Evidence& evidence, const VectorEvidence& all, Score& score) {
  const auto recall = metric::kRecall.number(score.metrics);
  const bool uniform = lookup(evidence.plan.settings, "distribution") == "uniform";
  if (all.points.back().queries == 0) {
    score.findings.push_back({kNoAnswers, "No query was answered, so there is nothing to judge."});
  } else if (all.truth.empty()) {
    score.findings.push_back({kSyntheticGraph,
                              "This graph has a real one's layout and dependent reads, but no vectors: there "
                              "is no recall, and a real search would also compute."});
  } else if (recall.value_or(0) < kLeastRecall) {
    score.findings.push_back(
        {kNoRecall,
         fmt::format(
             "Recall is {:.3f}: the answers are not the nearest vectors, so the query rate means nothing. "
             "Raise --search-ef, or build the index again.",
             recall.value_or(0))});
  } else if (recall < kUsefulRecall) {
    score.findings.push_back(
        {kLowRecall,
         fmt::format(
             "Recall is only {:.2f}; compare query rates only at equal recall. {}", recall.value_or(0),
             uniform ? "Uniform vectors are all about equally far apart, so no index does well on them."
                     : "A longer --search-ef raises it.")});
  }
}

void judge_completion(const Evidence& evidence, const VectorEvidence& all, Score& score) {
  VectorPoint total;
  for (const VectorPoint& point : all.points) total.merge(point);
  const uint64_t sent = total.queries + total.failed_queries;
  if (total.failed_queries > 0) {
    score.findings.push_back(
        {kFailedQueries, fmt::format("{} of {} queries failed, and earned nothing. The first: {}",
                                     format_count(total.failed_queries), format_count(sent),
                                     printable(total.first_error.value_or("")))});
  }
  const auto rate = lookup_number(evidence.plan.tunables, "arrival_rate");
  if (!rate) return;
  const auto falls_behind = [&](const VectorPoint& point) {
    const auto due = static_cast<double>(point.queries + point.failed_queries + point.unsent_queries);
    // The last batches end after they are due, however well the rest kept up.
    const double grace_s =
        kToleratedLag * due / *rate +
        2 * evidence.latency(vector_latency_name(point.list, all.points.size() > 1)).min_s();
    return static_cast<double>(point.unsent_queries) > kToleratedShare * due ||
           point.elapsed_s > due / *rate + grace_s;
  };
  const auto behind = std::find_if(all.points.begin(), all.points.end(), falls_behind);
  score.demand_met = behind == all.points.end();
  if (score.demand_met) return;
  score.findings.push_back(
      {load_curve::kRateNotMet,
       fmt::format(
           "With a list of {}, {} queries a second were answered of the {} that arrived, so latency grew "
           "with the queue. Add clients, or lower --arrival-rate.",
           behind->list,
           format_number(ratio(static_cast<double>(behind->queries), behind->elapsed_s).value_or(0)),
           format_number(*rate))});
  // A load of several lists may have been held back during only one of them.
  Hindrance hindrance = hindrance_of(evidence);
  for (const double share : hindrance.phase_shares) hindrance.share = std::max(hindrance.share, share);
  const auto is_explained = [&](const VectorPoint& point) {
    const double answered_per_s = ratio(static_cast<double>(point.queries), point.elapsed_s).value_or(0);
    return !falls_behind(point) || hindrance.explains_rate(answered_per_s, (1 - kToleratedLag) * *rate);
  };
  if (total.failed_queries == 0 && std::ranges::all_of(all.points, is_explained))
    score.findings.push_back(miss_explained());
}

void judge_server_traffic(const Evidence& evidence, Score& score) {
  constexpr double kOneSector = 4096;
  const auto bytes = metric::kBytesPerQuery.number(score.metrics);
  if (metric::kQueryReadBytes.in(score.metrics).is_null()) {
    score.findings.push_back({kStorageUnverified,
                              "Storage was not verified: no device counted what the server read. Run on the "
                              "server's host, with its data folder as --storage-root."});
  } else if (bytes && *bytes < kOneSector && !searches_in_memory(evidence)) {
    score.findings.push_back(
        {kCacheServed, fmt::format("The device under --storage-root read only {} a query, so the server "
                                   "answered from memory, or keeps "
                                   "its index elsewhere.",
                                   format_bytes(*bytes))});
  }
}

void judge_storage_use(const Evidence& evidence, Score& score) {
  if (!is_native(evidence)) judge_server_traffic(evidence, score);
  if (searches_in_memory(evidence)) {
    score.findings.push_back(
        {kSearchedInMemory,
         "HNSW is loaded from storage and then searched in memory: only the load measures the storage."});
  }
  const auto touched = metric::kTouchedBytes.number(score.metrics);
  if (touched && evidence.run.store_kind().is_real &&
      *touched < static_cast<double>(evidence.ranks[0].host.memory_bytes)) {
    score.findings.push_back(
        {kSmallWorkingSet,
         fmt::format("The queries touch at most {}, which a cache in the storage could hold. More vectors, "
                     "--num-query-vectors or time make that larger.",
                     format_bytes(*touched))});
  }
}

}  // namespace

void judge_run(const Evidence& evidence, const VectorEvidence& all, Score& score) {
  judge_answers(evidence, all, score);
  judge_completion(evidence, all, score);
  judge_storage_use(evidence, score);
  if (evidence.run.division != Division::whatif &&
      lookup(evidence.plan.settings, "num_vectors") == 1'000'000) {
    score.findings.push_back(
        {kSmallScale,
         "This is the scale of 1 million vectors. Do not compare it with runs on the default 10 million."});
  }
}

}  // namespace stoker::vectordb
