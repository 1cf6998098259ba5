// One run in words, whoever made it and whatever state it is in.

#include <fmt/core.h>

#include "engine/base/text.h"
#include "reporting/catalog/catalog.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/describe.h"
#include "reporting/submission/report.h"

namespace stoker {
namespace {

std::string describe_reference_run(const Result& run) {
  Table figures;
  for (const TrackedMetric& metric : tracked_metrics(run)) {
    figures.add({metric.label, figure_at(run.metrics, metric.key, metric.unit), metric.remark});
  }
  return fmt::format("{}  {}\n  Made by the reference; these are the figures of its summary.json.\n{}{}",
                     verdict_badge(run.verdict), printable(title_of(run.run)), figures.terminal(),
                     findings_text(run.findings));
}

}  // namespace

std::string run_state(const Result& run) {
  return is_broken(run) ? "broken" : std::string(name_of(run.verdict));
}

std::string run_headline(const Result& run) {
  if (is_broken(run)) return "no result";
  if (!is_from_reference(run)) return headline_of(run);
  const std::vector<TrackedMetric> tracked = tracked_metrics(run);
  if (tracked.empty()) return "made by the reference";
  const TrackedMetric& first = tracked.front();
  return fmt::format("{} {}{} (the reference)", first.label, figure_at(run.metrics, first.key, first.unit),
                     first.remark.empty() ? "" : ", " + first.remark);
}

std::string describe_run(const Result& run, const std::optional<SystemDescription>& system) {
  if (is_broken(run)) return wrap("BROKEN  ", printable(run.findings.front().message));
  const std::string efficiency = describe_efficiency(efficiency_of(run, system));
  return (is_from_reference(run) ? describe_reference_run(run) : describe_result(run)) +
         (efficiency.empty() ? "" : "\n" + efficiency);
}

}  // namespace stoker
