#pragma once

#include "engine/record/epoch_times.h"
#include "engine/record/search_evidence.h"
#include "reporting/metrics/scorer.h"

// The official figure, predicted: what the reference would score where Stoker has run.
namespace stoker::training {

/// Adds to a run's score. `times` are the sums over all accelerators and epochs.
void predict_official_run(const Evidence& evidence, const EpochTimes& times, uint64_t accelerator_epochs,
                          Score& score);
/// Adds to a search's score, from the predictions that its probes keep in `workload`.
void predict_official_search(const search::SearchEvidence& record, Score& score);

/// Adds no rows for a result of a release that did not predict.
void add_official_rows(const Result& result, Table& table);

}  // namespace stoker::training
