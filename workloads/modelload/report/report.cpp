#include "workloads/modelload/report/report.h"

#include <fmt/core.h>

#include "reporting/metrics/mix_report.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/text/table.h"
#include "workloads/checkpoint/report/metrics.h"
#include "workloads/checkpoint/report/score.h"
#include "workloads/checkpoint/report/transfers.h"
#include "workloads/modelload/report/answer.h"
#include "workloads/modelload/report/metrics.h"

namespace stoker::modelload {
namespace {

Score score_model_loads(const Evidence& evidence) {
  const std::vector<checkpoint::Transfer> loads = checkpoint::merge_ranks(evidence).loads;
  const Json summary = checkpoint::summarize(loads);
  Score score;
  const Json cold = checkpoint::cold_summary(evidence, loads, score.findings);
  score.metrics = metrics_of({{metric::kModelBytes, lookup(evidence.plan.sizing, "model_bytes")},
                              {metric::kReady, checkpoint::metric::kDuration.in(summary)},
                              {metric::kReadBytes, checkpoint::metric::kBytes.in(summary)},
                              {metric::kReadRate, checkpoint::metric::kRate.in(summary)},
                              {metric::kCold, cold},
                              {metric::kLoads, summary}});
  return score;
}

std::string model_load_headline(const Result& result) {
  if (const double share = share_of_full_size(result); share < 1) {
    return fmt::format("{}; ready in {}, {}", metric::kReadRate.figure(result.metrics),
                       projected_time(result.metrics, metric::kReady.key, share), kProjected);
  }
  return fmt::format("{} ready in {}, {}", metric::kModelBytes.figure(result.metrics),
                     metric::kReady.figure(result.metrics), metric::kReadRate.figure(result.metrics));
}

Tables describe_model_loads(const Result& result) {
  Table lines;
  lines.add({"Weights", model_load_headline(result)});
  lines.add({"Reads", checkpoint::cold_text(metric::kCold.in(result.metrics))});
  return {checkpoint::transfers_table("Load", metric::kLoads.in(result.metrics), share_of_full_size(result),
                                      lookup(result.settings, "load.strategy").is_null() ? "reader" : "rank"),
          lines};
}

std::vector<Metric> model_load_tracked(const Result& /*result*/) {
  return {metric::kReadRate, metric::kReady};
}

}  // namespace

const WorkloadReport& report() {
  static constexpr MixReport kInMixes = {.comes_in_bursts = true};
  static const WorkloadReport report = {.workload = "modelload",
                                        .scorers = {Scorer{.action = Action::run,
                                                           .score = score_model_loads,
                                                           .describe = describe_model_loads,
                                                           .headline = model_load_headline,
                                                           .tracked = model_load_tracked,
                                                           .qualifiers = checkpoint::model_load_qualifiers}},
                                        .submission = &submission(),
                                        .mix = &kInMixes,
                                        .tunables = {{"repeats", Tunable::Bearing::none}},
                                        .answer = answer_for};
  return report;
}

}  // namespace stoker::modelload
