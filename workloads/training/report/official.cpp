#include "workloads/training/report/official.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/search.h"
#include "workloads/training/report/metrics.h"
#include "workloads/training/report/official_metrics.h"
#include "workloads/training/report/official_model.h"
#include "workloads/training/report/search.h"

namespace stoker::training {
namespace {

using Load = OfficialModel::Load;

const FindingKind kOfficialAtRisk{
    "official_at_risk", Effect::informs,
    "The reference's AU is predicted to be near or under the floor. The message says what would cure it."};

void set_unknown(Json& metrics, const Json& reason) {
  for (const ListedMetric* figure : listed_metrics()) {
    if (figure->key.starts_with(metric::kOfficialFigures.key + ".")) figure->slot(metrics) = nullptr;
  }
  metric::kCure.slot(metrics) = nullptr;
  metric::kOfficialUnknown.slot(metrics) = reason;
}

/// Of fewer than the run's own, which miss `percent`; 0 if none reaches it.
uint64_t most_that_reach(const OfficialModel& model, double percent) {
  Load load = model.own_load();
  uint64_t reaches = 0;
  for (uint64_t misses = load.accelerators; misses - reaches > 1 + reaches / 200;) {
    load.accelerators = (reaches + misses) / 2;
    (model.au_percent(load) >= percent ? reaches : misses) = load.accelerators;
  }
  return reaches;
}

/// Readers come first, since they keep the accelerators. `safe` is the AU that is clear of the floor.
void find_cure(const OfficialModel& model, double floor, double safe, Json& metrics) {
  const Load own = model.own_load();
  const double au = metric::kOfficialLongAu.number(metrics).value_or(0);
  // The reference's own work may keep it near the floor on any storage.
  const double goal = std::max(floor, std::min(safe, model.ceiling_percent(own) - 1));
  metric::kCure.slot(metrics) = Json::object();
  metric::kCureRate.slot(metrics) = metric::kDemandRate.number(metrics).value_or(0) * goal / 100;
  for (const Metric* figure : {&metric::kCureReaders, &metric::kCureAccelerators, &metric::kCureAu})
    figure->slot(metrics) = nullptr;
  if (au >= safe) metric::kCureAu.slot(metrics) = au;
  if (au >= goal) return;
  const auto readers = static_cast<double>(std::max<uint64_t>(own.readers, 1));
  for (const double factor : {1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 16.0}) {
    const Load more{own.accelerators, static_cast<uint64_t>(std::ceil(readers * factor))};
    if (model.ceiling_percent(more) < goal) break;
    // A count that only just does it is no cure.
    const Load somewhat_fewer{own.accelerators, more.readers - more.readers / 8};
    if (model.au_percent(somewhat_fewer) < goal) continue;
    metric::kCureReaders.slot(metrics) = more.readers;
    metric::kCureAu.slot(metrics) = model.au_percent(more);
    return;
  }
  if (const uint64_t fewer = most_that_reach(model, goal); fewer > 0) {
    metric::kCureAccelerators.slot(metrics) = fewer;
    metric::kCureAu.slot(metrics) = model.au_percent({fewer, own.readers});
  }
}

std::string cure_text(const Json& metrics) {
  const std::string rate = metric::kCureRate.figure(metrics);
  const std::string cured = metric::kCureAu.figure(metrics);
  if (const uint64_t readers = metric::kCureReaders.count(metrics); readers > 0) {
    return fmt::format(
        "More readers would cure it: reader.read_threads={} gives {}, if the storage can deliver {}.",
        readers, cured, rate);
  }
  if (const uint64_t fewer = metric::kCureAccelerators.count(metrics); fewer > 0) {
    return fmt::format("Run {}, which gives {}; or use storage that delivers {}.",
                       plural(fewer, "accelerator"), cured, rate);
  }
  if (metric::kCureAu.number(metrics))
    return "A longer epoch, as the rules ask for, cures it: use more files.";
  const double au = metric::kOfficialLongAu.number(metrics).value_or(0);
  const double ceiling = metric::kOfficialCeiling.number(metrics).value_or(0);
  if (au < ceiling - 1 && ceiling >= metric::kAuFloor.number(metrics))
    return fmt::format("It takes storage that delivers {}, steadily.", rate);
  return fmt::format(
      "The reference's own work holds it to {} on any storage, so only a faster client helps{}.",
      metric::kOfficialCeiling.figure(metrics),
      metric::kOfficialCalibrated.in(metrics) == true ? "" : "; `stoker calibrate` measures yours");
}

/// "71.2%", or "88.0% (84.1% in a long epoch)".
std::string official_au_text(const Json& metrics) {
  const double apart =
      metric::kOfficialAu.number(metrics).value_or(0) - metric::kOfficialLongAu.number(metrics).value_or(0);
  return metric::kOfficialAu.figure(metrics) +
         (std::abs(apart) < 1
              ? ""
              : fmt::format(" ({} in a long epoch)", metric::kOfficialLongAu.figure(metrics)));
}

void note_risk(uint64_t accelerators, Score& score) {
  const Json& metrics = score.metrics;
  if (metric::kCure.in(metrics).is_null()) return;
  const bool is_under = std::min(metric::kOfficialAu.number(metrics),
                                 metric::kOfficialLongAu.number(metrics)) < metric::kAuFloor.number(metrics);
  score.findings.push_back(
      {kOfficialAtRisk,
       fmt::format("A prediction: with {} the reference would score an AU of {}, {} the floor of {}. {}",
                   plural(accelerators, "accelerator"), official_au_text(metrics),
                   is_under ? "under" : "near", metric::kAuFloor.figure(metrics), cure_text(metrics))});
}

void set_hosts(const Plan& plan, Json& metrics) {
  uint64_t cores = 0;
  uint64_t memory_bytes = 0;
  for (const Host& host : distinct_hosts(plan.hosts)) {
    cores += host.cores;
    memory_bytes += host.memory_bytes;
  }
  metric::kOfficialHostCores.slot(metrics) = cores;
  metric::kOfficialHostMemory.slot(metrics) = memory_bytes;
}

/// The probes' own predictions bound what the heaviest one's says of lighter loads.
uint64_t most_official_of(const search::SearchEvidence& record, const Json& metrics) {
  const auto floor = metric::kAuFloor.number(metrics);
  uint64_t most = std::min(metric::kOfficialAccelerators.count(metrics), record.confirmed);
  uint64_t passed = 0;
  for (const search::Probe* probe : curve_of(record)) {
    const auto au = metric::kOfficialLongAu.number(probe->workload);
    if (!au || probe->load >= record.confirmed) continue;
    if (au >= floor && probe->passed) {
      passed = probe->load;
    } else {
      most = std::min(most, probe->load - 1);
      break;
    }
  }
  const uint64_t step = std::max<uint64_t>(record.step, 1);
  return std::max(most, passed) / step * step;
}

}  // namespace

void predict_official_run(const Evidence& evidence, const EpochTimes& times, uint64_t accelerator_epochs,
                          Score& score) {
  Json& metrics = score.metrics;
  auto unknown = OfficialModel::why_unknown(evidence);
  if (!unknown && (accelerator_epochs == 0 || times.steps < 2 * accelerator_epochs || times.compute_s <= 0))
    unknown = "the run has no whole epoch";
  set_unknown(metrics, unknown);
  if (unknown) return;

  const OfficialModel model(evidence, times, accelerator_epochs);
  const Load own = model.own_load();
  const double floor = metric::kAuFloor.number(metrics).value_or(0);
  const double long_au = model.au_percent(own);
  const double au = model.au_percent({own.accelerators, own.readers, false});
  metric::kOfficialAu.slot(metrics) = au;
  metric::kOfficialLongAu.slot(metrics) = long_au;
  metric::kOfficialCeiling.slot(metrics) = model.ceiling_percent(own);
  metric::kOfficialAccelerators.slot(metrics) =
      long_au >= floor ? own.accelerators : most_that_reach(model, floor);
  metric::kOfficialMoreMayPass.slot(metrics) = long_au >= floor;
  metric::kOfficialCores.slot(metrics) = model.cores();
  metric::kOfficialMemory.slot(metrics) = static_cast<uint64_t>(std::min(0x1p62, model.memory_bytes()));
  metric::kOfficialCalibrated.slot(metrics) = model.is_calibrated();
  set_hosts(evidence.plan, metrics);

  // What the reference loses at the end of a very short epoch is no risk to a submission.
  constexpr uint64_t kTellingSteps = 100;
  const bool is_telling = model.steps() >= kTellingSteps && !model.is_cut_short();
  const double safe = floor + model.tolerance();
  const StoreKind& store = evidence.run.store_kind();
  if (std::min(long_au, is_telling ? au : 100) >= safe || !(store.is_real || store.is_simulated)) return;
  find_cure(model, floor, safe, metrics);
  note_risk(own.accelerators, score);
}

void predict_official_search(const search::SearchEvidence& record, Score& score) {
  Json& metrics = score.metrics;
  search::Probes runs = confirming_runs(record);
  if (const search::Probes curve = curve_of(record); runs.empty() && !curve.empty()) runs = {curve.front()};
  if (runs.empty() || runs.back()->workload.is_null())
    return set_unknown(metrics, "no probe has a record of its reads at each depth");
  metrics.update(runs.back()->workload);
  if (!metric::kOfficialLongAu.number(metrics)) return;
  metric::kOfficialAu.slot(metrics) = metric::kOfficialLongAu.number(metrics);
  const uint64_t most = most_official_of(record, metrics);
  metric::kOfficialAccelerators.slot(metrics) = most;
  metric::kOfficialMoreMayPass.slot(metrics) = most > 0 && most + record.step > record.ceiling;
  // The search knows what a run cannot: whether more readers would get more.
  if (metric::kCureReaders.count(metrics) > 0 && record.saturated &&
      metric::kSaturatedRate.number(metrics) < metric::kCureRate.number(metrics)) {
    metric::kCureReaders.slot(metrics) = nullptr;
    metric::kCureAu.slot(metrics) = nullptr;
  }
  note_risk(runs.back()->load, score);
}

void add_official_rows(const Result& result, Table& table) {
  const Json& metrics = result.metrics;
  constexpr const char* kLabel = "Official, predicted";
  if (!metric::kOfficialAu.number(metrics)) {
    const std::string reason = metric::kOfficialUnknown.text(metrics);
    if (!reason.empty() && metric::kAuFloor.number(metrics))
      table.add({kLabel, "unknown: " + printable(reason)});
    return;
  }
  const uint64_t most = metric::kOfficialAccelerators.count(metrics);
  table.add({kLabel,
             fmt::format("AU {}; would pass with {}{} ({})", official_au_text(metrics),
                         metric::kOfficialMoreMayPass.in(metrics) == true ? "at least " : "",
                         most > 0 ? plural(most, "accelerator") : "no accelerator",
                         metric::kOfficialCalibrated.in(metrics) == true ? "calibrated" : "not calibrated")});
  const bool is_short = metric::kOfficialCores.number(metrics) > metric::kOfficialHostCores.number(metrics) ||
                        metric::kOfficialMemory.number(metrics) > metric::kOfficialHostMemory.number(metrics);
  table.add({"", fmt::format("for that AU the reference needs {} cores and {}{}",
                             format_number(metric::kOfficialCores.number(metrics).value_or(0)),
                             metric::kOfficialMemory.figure(metrics),
                             is_short ? fmt::format(", but the hosts have {} and {}",
                                                    metric::kOfficialHostCores.figure(metrics),
                                                    metric::kOfficialHostMemory.figure(metrics))
                                      : "")});
}

}  // namespace stoker::training
