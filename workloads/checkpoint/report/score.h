#pragma once

#include "reporting/metrics/scorer.h"
#include "workloads/checkpoint/report/metrics.h"

namespace stoker {

Scorer checkpoint_scorer();

namespace checkpoint {
/// The figures that saves and restores both have.
struct Direction {
  const char* label;
  const Metric& rate;
  const Metric& duration;
  const Metric& mean_of_rates;
};
inline const Direction kSaving{"Save", metric::kWriteRate, metric::kWriteDuration,
                               metric::kReferenceWriteRate};
inline const Direction kRestoring{"Restore", metric::kReadRate, metric::kReadDuration,
                                  metric::kReferenceReadRate};

std::vector<SavedFile> checkpoint_files(const Evidence& evidence, const Result& result);
/// How long a whole checkpoint would stop training. Nothing for a run without saves.
std::optional<double> stall_at_full_size(const Result& result);
Tables describe_checkpoints(const Result& result);
std::string checkpoints_headline(const Result& result);
std::vector<Qualifier> checkpoint_qualifiers(const Result& result);
std::vector<Qualifier> model_load_qualifiers(const Result& result);
}  // namespace checkpoint

}  // namespace stoker
