#pragma once

#include "engine/record/finding.h"
#include "reporting/metrics/scorer.h"
#include "workloads/vectordb/report/evidence.h"

namespace stoker {

inline const FindingKind kNoRecall{"no_recall", Effect::voids, "The answers are not the nearest vectors."};
inline const FindingKind kNoAnswers{"no_answers", Effect::voids, "No query was answered."};
inline const FindingKind kFailedQueries{"failed_queries", Effect::fails, "Queries failed."};

}  // namespace stoker

namespace stoker::vectordb {

inline const FindingKind kStorageUnverified{"storage_unverified", Effect::informs,
                                            "No device counted what the vector server read."};
inline const FindingKind kSearchedInMemory{
    "searched_in_memory", Effect::informs,
    "The index is searched in memory, so only its load measures the storage."};
inline const FindingKind kSmallWorkingSet{
    "small_working_set", Effect::informs,
    "The queries touch so little that the storage's cache could hold it."};

/// Below this, the answers have next to nothing to do with the queries.
inline constexpr double kLeastRecall = 0.05;

/// The evidence of all ranks as one.
VectorEvidence merged_evidence(const Evidence& evidence);

/// For each answered query, the share of its answer that is as near as its true neighbours.
std::vector<double> recall_of_each(const VectorPoint& point, const VectorEvidence& all);

/// Of the longest list, even if the run was stopped; nothing without ground truth or answers.
std::optional<double> recall_so_far(const Evidence& evidence);

/// "at recall 0.950", from any figures that have a `recall`. It goes wherever a query rate does.
std::string at_recall(const Json& figures);

bool is_native(const Evidence& evidence);
bool searches_in_memory(const Evidence& evidence);

/// Gives a score that has its metrics a verdict and findings.
void judge_run(const Evidence& evidence, const VectorEvidence& all, Score& score);

Score score_run(const Evidence& evidence);
Score score_datagen(const Evidence& evidence);

std::vector<Qualifier> qualifiers(const Result& result);

Scorer run_scorer();
Scorer datagen_scorer();

}  // namespace stoker::vectordb
