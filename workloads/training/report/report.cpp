#include "workloads/training/report/report.h"

#include "reporting/metrics/calibration.h"
#include "workloads/training/report/client_profile.h"
#include "workloads/training/report/method.h"
#include "workloads/training/report/metrics.h"
#include "workloads/training/report/rules.h"
#include "workloads/training/report/score.h"

namespace stoker::training {
namespace {

/// Accelerators that wait for a save ask for no samples.
Arrivals arrivals_of_samples(const Evidence& /*evidence*/, const RankEvidence& rank) {
  return lookup(rank.workload, "checkpoints").empty() ? Arrivals::closed_loop : Arrivals::all_counted;
}

/// Late timers cost their own time, and their share of the waits that they caused others.
double au_lost_to_timers(const Json& metrics) {
  const auto points = [&](const Metric& part) { return part.number(metrics).value_or(0); };
  const double late = points(metric::kLateTime);
  return late +
         points(metric::kBarrierWaitTime) * ratio(late, late + points(metric::kDataWaitTime)).value_or(0);
}

}  // namespace

const WorkloadReport& report() {
  using enum Tunable::Bearing;
  static const WorkloadReport report = {
      .workload = "training",
      .scorers = {datagen_scorer(), run_scorer()},
      .rules = rules,
      .submission = &submission(),
      .search = &kSearchReport,
      .mix = &kMixReport,
      // `dataset.num_files_train` is what was asked for. The `num_files_train` beside it is what was read.
      .tunables = {{"dataset.num_files_train", none},
                   {"dataset.file_prefix", none},
                   {"dataset.num_subfolders_train", none},
                   {"storage_root", none},
                   {"read_threads", readers},
                   {"prefetch_size", readers},
                   {"prefetch_window", readers, true},
                   {"prefetch_workers", readers, true},
                   {"loader", load, true},
                   {"read_streams", load, true},
                   {"direct", load, true},
                   {"odirect", load, true}},
      .method_changes = method_changes,
      .arrivals = arrivals_of_samples,
      .points_lost_to_timers = au_lost_to_timers,
      .calibrate = calibrate,
      .answer = answer_for};
  return report;
}

}  // namespace stoker::training
