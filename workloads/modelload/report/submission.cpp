#include "reporting/catalog/submission_spec.h"
#include "workloads/modelload/report/metrics.h"
#include "workloads/modelload/report/report.h"

namespace stoker::modelload {
namespace {

/// A server's way of loading may use a fraction of what the storage can deliver.
std::optional<double> rate_of_even_readers(const Result& run) {
  if (!lookup(run.settings, "load.strategy").is_null()) return std::nullopt;
  return metric::kReadRate.number(run.metrics);
}

}  // namespace

const SubmissionSpec& submission() {
  static const SubmissionSpec spec = {
      .plan_figures = {
          {.kind = PlanFigure::Kind::read_rate, .metric = metric::kReadRate, .value = rate_of_even_readers}}};
  return spec;
}

}  // namespace stoker::modelload
