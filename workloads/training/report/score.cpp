#include "workloads/training/report/score.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/statistics.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/qualifiers.h"
#include "workloads/training/report/evaluation.h"
#include "workloads/training/report/floor.h"
#include "workloads/training/report/metrics.h"
#include "workloads/training/report/official.h"
#include "workloads/training/report/saves.h"

namespace stoker::training {
namespace {

const FindingKind kMemoryUnderstated{"memory_understated", Effect::informs,
                                     "The dataset was sized for less memory than the hosts have."};

/// AU within this many points of 100 lost too little to blame anyone for.
constexpr double kNegligiblePoints = 3;

struct EpochScore {
  double au_percent = 0;     ///< the mean over accelerators
  double samples_per_s = 0;  ///< their sum
  double duration_s = 0;     ///< the slowest rank's
  uint64_t read_bytes = 0;
};

/// All epochs of all accelerators, and the sums of their times.
struct Tally {
  std::vector<EpochScore> epochs;
  EpochTimes times;
  double accelerators = 0;

  std::vector<double> each(double EpochScore::*figure) const {
    std::vector<double> values;
    values.reserve(epochs.size());
    for (const EpochScore& epoch : epochs) values.push_back(epoch.*figure);
    return values;
  }
  double percent_of(double seconds) const { return 100 * ratio(seconds, times.scored_s()).value_or(0); }
};

Tally tally_epochs(const Evidence& evidence, double batch_size) {
  Tally tally;
  for (const RankEvidence& rank : evidence.ranks) {
    const auto run = rank.workload.get<RunEvidence>();
    tally.epochs.resize(std::max(tally.epochs.size(), run.epochs.size()));
    if (!run.epochs.empty()) tally.accelerators += static_cast<double>(run.epochs[0].size());
    for (size_t index = 0; index < run.epochs.size(); ++index) {
      for (const EpochTimes& times : run.epochs[index]) {
        tally.epochs[index].au_percent += au_percent(times);
        tally.epochs[index].samples_per_s += samples_per_s(times, batch_size);
        tally.times.steps += times.steps;
        tally.times.first_barrier_s += times.first_barrier_s;
        tally.times.compute_s += times.compute_s;
        tally.times.data_wait_s += times.data_wait_s;
        tally.times.barrier_wait_s += times.barrier_wait_s;
        tally.times.lateness_s += times.lateness_s;
        tally.times.checkpoint_s += times.checkpoint_s;
      }
    }
    size_t index = 0;
    for (const Phase& phase : rank.phases) {
      if (phase.kind != PhaseKind::work || index == tally.epochs.size()) continue;
      EpochScore& epoch = tally.epochs[index++];
      epoch.duration_s = std::max(epoch.duration_s, phase.duration_s);
      epoch.read_bytes += phase.read_bytes;
    }
  }
  for (EpochScore& epoch : tally.epochs) epoch.au_percent /= std::max(tally.accelerators, 1.0);
  return tally;
}

/// The points of AU that late timers cost: their own, and their share of the waits that they caused others.
double points_lost_to_client(const Tally& tally) {
  const EpochTimes& times = tally.times;
  const double share = ratio(times.lateness_s, times.lateness_s + times.data_wait_s).value_or(0);
  return tally.percent_of(times.lateness_s + share * times.barrier_wait_s);
}

/// All wait for the last accelerator's first batch, once an epoch.
double share_lost_to_start(const Tally& tally) {
  const double steps = static_cast<double>(tally.times.steps) /
                       std::max(tally.accelerators * static_cast<double>(tally.epochs.size()), 1.0);
  return tally.percent_of(tally.times.first_barrier_s) / 100 *
         std::max(0.0, 1 - steps / DatasetSizing::kLeastSteps);
}

/// The demand in bytes a second, but no more than the run's own draws asked for.
double drawn_demand(const Evidence& evidence, const Tally& tally, const Json& metrics) {
  const auto setting = [&](const char* key) {
    return lookup_number(evidence.plan.settings, key).value_or(0);
  };
  const auto steps = static_cast<double>(tally.times.steps);
  const double scored_steps = steps - tally.accelerators * static_cast<double>(tally.epochs.size());
  double share = std::min(
      1.0, ratio(scored_steps * setting("train.computation_time"), tally.times.compute_s).value_or(1));
  // The size of a sample is only an estimate for data that Stoker did not make.
  if (metric::kFoundData.in(evidence.plan.sizing) == true) {
    const double planned = steps * setting("reader.batch_size") *
                           lookup_number(evidence.plan.sizing, "bytes_per_sample").value_or(0);
    share *= std::min(1.0, ratio(metric::kReadBytes.number(metrics).value_or(0), planned).value_or(1));
  }
  return share * metric::kDemandRate.number(metrics).value_or(0);
}

void add_notices(const Evidence& evidence, const Tally& tally, Score& score) {
  if (const double lost = points_lost_to_client(tally);
      lost > kNegligiblePoints && tally.times.compute_s > 0) {
    score.findings.push_back(
        {kClientLimited,
         fmt::format("Late timers on the client cost {:.1f} points of AU, so the storage may do better. "
                     "Stop other work on the client, or add cores or hosts.",
                     lost)});
  }
  const double steps = lookup_number(evidence.plan.sizing, "steps").value_or(0);
  const double ahead = lookup_number(evidence.plan.sizing, "batches_ahead").value_or(0);
  constexpr double kLeastStepsForEachBatchAhead = 10;
  if (steps < kLeastStepsForEachBatchAhead * ahead && tally.times.compute_s > 0 &&
      evidence.run.store_kind().is_real) {
    score.findings.push_back(
        {kShortEpoch,
         fmt::format("Up to {:.0f} of an epoch's {:.0f} batches are read before AU's clock starts, which "
                     "flatters AU. Use more files.",
                     std::min(ahead, steps), steps)});
  }
  double measured = 0;
  const std::vector<Host> hosts = distinct_hosts(evidence.plan.hosts);
  for (const Host& host : hosts)
    measured += static_cast<double>(host.memory_bytes) / static_cast<double>(hosts.size());
  if (const auto declared = evidence.run.declared_memory_gib;
      declared && *declared * kGiB < 0.9 * measured && evidence.run.division != Division::whatif) {
    score.findings.push_back(
        {kMemoryUnderstated, fmt::format("The dataset was sized for {} a host, but the hosts have {}.",
                                         format_bytes(*declared * kGiB), format_bytes(measured))});
  }
}

std::vector<Metric> tracked_of_run(const Result&) {
  return {metric::kReadRate, metric::kSampleRate, metric::kAu, metric::kSampleRead.at(Percentile::p95),
          metric::kSampleRead.at(Percentile::p99)};
}

}  // namespace

double au_percent(const EpochTimes& times) {
  return 100 * ratio(times.compute_s, times.scored_s()).value_or(0);
}

double samples_per_s(const EpochTimes& times, double batch_size) {
  return ratio((static_cast<double>(times.steps) - 1) * batch_size, times.scored_s()).value_or(0);
}

Json reference_metric(const std::vector<double>& au_percent, const std::vector<double>& samples_per_s,
                      double record_length_bytes, double au_floor,
                      const std::vector<double>& delivered_bytes_per_s) {
  std::vector<double> mib_per_s;
  mib_per_s.reserve(samples_per_s.size());
  for (size_t epoch = 0; epoch < samples_per_s.size(); ++epoch) {
    const double nominal = samples_per_s[epoch] * record_length_bytes;
    mib_per_s.push_back(
        (epoch < delivered_bytes_per_s.size() ? std::min(nominal, delivered_bytes_per_s[epoch]) : nominal) /
        kMiB);
  }
  return {{"train_au_percentage", au_percent},
          {"train_au_mean_percentage", mean(au_percent)},
          {"train_au_meet_expectation", mean(au_percent) >= 100 * au_floor - 1e-9 ? "success" : "fail"},
          {"train_au_stdev_percentage", population_deviation(au_percent)},
          {"train_throughput_samples_per_second", samples_per_s},
          {"train_throughput_mean_samples_per_second", mean(samples_per_s)},
          {"train_throughput_stdev_samples_per_second", population_deviation(samples_per_s)},
          {"train_io_mean_MB_per_second", mean(mib_per_s)},
          {"train_io_stdev_MB_per_second",
           delivered_bytes_per_s.empty() ? population_deviation(samples_per_s) * (record_length_bytes / kMiB)
                                         : population_deviation(mib_per_s)}};
}

Score score_run(const Evidence& evidence) {
  const auto setting = [&](const char* key) {
    return lookup_number(evidence.plan.settings, key).value_or(0);
  };
  Tally tally = tally_epochs(evidence, setting("reader.batch_size"));
  const std::vector<Delivery> deliveries =
      deliveries_of(evidence, PassKind::epoch, setting("reader.batch_size"));
  std::vector<double> delivered_bytes_per_s;
  for (size_t epoch = 0; epoch < deliveries.size(); ++epoch) {
    double& samples = tally.epochs[epoch].samples_per_s;
    samples = std::min(samples, deliveries[epoch].samples_per_s);
    delivered_bytes_per_s.push_back(deliveries[epoch].bytes_per_s);
  }
  const std::vector<double> au = tally.each(&EpochScore::au_percent);
  const std::vector<double> samples = tally.each(&EpochScore::samples_per_s);
  const Json reference = reference_metric(au, samples, setting("dataset.record_length_bytes"),
                                          setting("metric.au"), delivered_bytes_per_s);
  // Without compute the run asks for all that storage can give, and AU has no floor to meet.
  const auto demand =
      ratio(tally.accelerators * setting("reader.batch_size"), setting("train.computation_time"));

  Json epochs = Json::array();
  uint64_t read_bytes = 0;
  double seconds = 0;
  for (const EpochScore& epoch : tally.epochs) {
    read_bytes += epoch.read_bytes;
    seconds += epoch.duration_s;
    epochs.push_back(metrics_of({{metric::kEpochAu, epoch.au_percent},
                                 {metric::kEpochSampleRate, epoch.samples_per_s},
                                 {metric::kEpochBytes, epoch.read_bytes},
                                 {metric::kEpochDuration, epoch.duration_s}}));
  }
  Score score;
  score.metrics = metrics_of(
      {{metric::kAu, mean(au)},
       {metric::kAuFloor, demand ? Json(100 * setting("metric.au")) : Json()},
       {metric::kSampleRate, mean(samples)},
       {metric::kReadBytes, read_bytes},
       {metric::kReadRate, ratio(static_cast<double>(read_bytes), seconds)},
       {metric::kDemandSampleRate, demand},
       {metric::kDemandRate,
        demand ? Json(*demand * lookup_number(evidence.plan.sizing, "bytes_per_sample").value_or(0))
               : Json()},
       {metric::kAccelerators, static_cast<uint64_t>(tally.accelerators)},
       {metric::kComputeTimeOrigin, metric::kComputeTimeOrigin.in(evidence.plan.sizing)},
       {metric::kComputeTime, tally.percent_of(tally.times.compute_s)},
       {metric::kDataWaitTime, tally.percent_of(tally.times.data_wait_s)},
       {metric::kBarrierWaitTime, tally.percent_of(tally.times.first_barrier_s + tally.times.barrier_wait_s)},
       {metric::kLateTime, tally.percent_of(tally.times.lateness_s)},
       {metric::kCheckpointTime, tally.percent_of(tally.times.checkpoint_s)},
       {metric::kCheckpoints, checkpoint::score_training_saves(evidence)},
       {metric::kEpochs, epochs},
       {metric::kEvaluation, score_evaluations(evidence)},
       {metric::kReference, reference},
       {metric::kOpen, latency_summary(evidence.latency("open"))},
       {metric::kSampleRead, latency_summary(evidence.latency("sample_read"))},
       {metric::kStepWait, latency_summary(evidence.latency("step_wait"))}});
  const Json evaluated = reference_evaluation(evidence, score.metrics);
  metric::kReference.slot(score.metrics).update(evaluated);
  if (demand) {
    judge_floor(evidence,
                {au, deliveries, drawn_demand(evidence, tally, score.metrics), points_lost_to_client(tally),
                 share_lost_to_start(tally)},
                score);
  }
  // AU may be high for no better reason than reading ahead.
  score.demand_met =
      std::min(mean(au), metric::kSustainedAu.number(score.metrics).value_or(100)) >= 100 - kNegligiblePoints;
  add_notices(evidence, tally, score);
  predict_official_run(evidence, tally.times, static_cast<uint64_t>(tally.accelerators) * tally.epochs.size(),
                       score);
  return score;
}

Scorer run_scorer() {
  return {.action = Action::run,
          .score = score_run,
          .reference_files = reference_files,
          .describe = describe_run,
          .headline = run_headline,
          .tracked = tracked_of_run,
          .qualifiers = qualifiers,
          .has_criterion = [](const Result& result) {
            return lookup_number(result.settings, "train.computation_time") != 0.0;
          }};
}

}  // namespace stoker::training
