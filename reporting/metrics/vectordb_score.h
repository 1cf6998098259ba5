#pragma once

#include "engine/record/vectordb_evidence.h"
#include "reporting/metrics/scorer.h"

namespace stoker::vectordb {

/// Below this, the answers have next to nothing to do with the queries.
inline constexpr double kLeastRecall = 0.05;

/// The evidence of all ranks as one.
VectorEvidence merged_evidence(const Evidence& evidence);

/// For each answered query, the share of its true neighbours that the answer holds.
std::vector<double> recall_of_each(const VectorPoint& point, const std::vector<std::vector<int64_t>>& truth);

bool is_native(const Evidence& evidence);
bool searches_in_memory(const Evidence& evidence);

/// Gives a score that has its metrics a verdict and findings.
void judge_run(const Evidence& evidence, const VectorEvidence& all, Score& score);

Score score_run(const Evidence& evidence);
Score score_datagen(const Evidence& evidence);

Scorer run_scorer();
Scorer datagen_scorer();

}  // namespace stoker::vectordb
