#include "engine/base/text.h"

#include <fmt/core.h>

#include "reporting/metrics/run_metrics.h"
#include "reporting/text/table.h"
#include "workloads/checkpoint/report/transfers.h"
#include "workloads/training/report/metrics.h"
#include "workloads/training/report/official.h"
#include "workloads/training/report/saves.h"
#include "workloads/training/report/score.h"

namespace stoker::training {
namespace {

Table epoch_table(const Result& result) {
  constexpr size_t kMostRows = 12;
  const Json& epochs = metric::kEpochs.in(result.metrics);
  if (epochs.size() < 2) return {};
  // Evaluation passes lie between the epochs.
  std::vector<Json> proofs;
  for (const Json& phase : run_metric::kProofPhases.in(result.metrics)) {
    if (lookup_text(phase, "name").starts_with("epoch")) proofs.push_back(phase);
  }
  const bool proven = result.run.store_kind().has_file_system && proofs.size() == epochs.size();
  Table table{.header = {"Epoch", "AU", "samples", "time", "read", proven ? "from storage" : ""}};
  for (size_t index = 0; index < std::min(epochs.size(), kMostRows); ++index) {
    const Json& epoch = epochs[index];
    table.add({std::to_string(index + 1), metric::kEpochAu.figure(epoch),
               metric::kEpochSampleRate.figure(epoch), metric::kEpochDuration.figure(epoch),
               metric::kEpochBytes.figure(epoch),
               proven ? figure_at(proofs[index], "device_read_bytes", Unit::bytes) : ""});
  }
  table.note_rows_left_out(epochs.size());
  return table;
}

/// AU, and what the reads could keep up where that is under the floor and AU is not.
std::string au_text(const Json& metrics) {
  const auto floor = metric::kAuFloor.number(metrics);
  const auto sustained = metric::kSustainedAu.number(metrics);
  std::string au = metric::kAu.figure(metrics);
  if (!sustained || sustained >= floor || metric::kAu.number(metrics) < floor) return au;
  return fmt::format("{} sustained ({} with read-ahead)", format_figure(sustained, Unit::percent), au);
}

}  // namespace

Tables describe_run(const Result& result) {
  const Json& metrics = result.metrics;
  const auto beside = [&](const Metric& other, const char* what) {
    return other.number(metrics) ? fmt::format(" ({} {})", what, other.figure(metrics)) : "";
  };
  Table table;
  for (const Fact& fact : result.facts) {
    if (fact.label == "Accelerators" || fact.label == "Loader") table.add({fact.label, fact.text});
  }
  table.add({"AU", au_text(metrics) + beside(metric::kAuFloor, "floor")});
  table.add({"Read rate", metric::kReadRate.figure(metrics) + beside(metric::kDemandRate, "asked for")});
  table.add(
      {"Samples", metric::kSampleRate.figure(metrics) + beside(metric::kDemandSampleRate, "asked for")});
  if (!metric::kEvaluation.in(metrics).is_null()) {
    table.add({"Evaluation", fmt::format("AU {}, {} read", metric::kEvaluationAu.figure(metrics),
                                         metric::kEvaluationBytes.figure(metrics))});
  }
  add_official_rows(result, table);
  const Table latencies = latency_table({{"open", metric::kOpen.in(metrics)},
                                         {"sample read", metric::kSampleRead.in(metrics)},
                                         {"step wait", metric::kStepWait.in(metrics)}});
  return {table, epoch_table(result), latencies,
          checkpoint::describe_training_saves(
              metrics, lookup_number(result.settings, "checkpoint.scale").value_or(1))};
}

std::string run_headline(const Result& result) {
  const std::string accelerator = lookup_text(result.settings, "accelerator");
  const std::string count = figure_at(result.tunables, "num_accelerators", Unit::count);
  return fmt::format("AU {} on {} × {}, {}", au_text(result.metrics), count,
                     accelerator.empty() ? "accelerator" : printable(accelerator),
                     metric::kReadRate.figure(result.metrics));
}

}  // namespace stoker::training
