#include "reporting/judge/flaw.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "reporting/catalog/catalog.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/metrics/workload_report.h"

namespace stoker {
namespace {

struct FlawWords {
  const char* id;
  const char* clause;
};
constexpr std::array<FlawWords, 7> kFlawWords = {
    {{"none", "is sound"},
     {"broken", "broke or cannot be read"},
     {"storage_not_real", "used no real storage"},
     {"cache_served", "was served from cache"},
     {"invalid", "was invalid"},
     {"client_limited", "was limited by the client or by other traffic"},
     {"cache_not_emptied", "may have been served from cache"}}};

}  // namespace

Flaw flaw_of(const Result& result) {
  if (result.verdict == Verdict::error || result.verdict == Verdict::refused) return Flaw::broken;
  if (!result.run.store_kind().is_real) return Flaw::not_real;
  if (worst_finding(result) == nullptr)
    return result.verdict == Verdict::invalid ? Flaw::invalid : Flaw::none;
  // Its figures are a lower bound, even if they leave its criterion undecided.
  const auto only_bounds = [](const Finding& finding) {
    return effect_of(finding) != Effect::voids || finding.is(kMissExplained);
  };
  if (std::ranges::all_of(result.findings, only_bounds)) return Flaw::client_limited;
  // Some causes have a name of their own, which scripts match.
  for (size_t flaw = 0; flaw < kFlawWords.size(); ++flaw) {
    const auto found = std::ranges::find(result.findings, kFlawWords[flaw].id, &Finding::id);
    if (found != result.findings.end() && effect_of(*found) == Effect::voids) return static_cast<Flaw>(flaw);
  }
  return Flaw::invalid;
}

std::optional<double> credited_value(const Result& result, const Metric& metric) {
  const auto figure = [&](const Metric& own) { return own.number(result.metrics).value_or(0); };
  const std::optional<double> value = metric.number(result.metrics);
  if (!value || flaw_of(result) != Flaw::client_limited || metric.unit == Unit::fraction) return value;
  const auto lost_to_timers = report_of(result.run.workload).points_lost_to_timers;
  const double late_points = lost_to_timers != nullptr ? lost_to_timers(result.metrics) : 0;
  const double share = std::max(figure(run_metric::kHinderedShare), late_points / 100);
  const bool saturated =
      std::max(figure(run_metric::kCpuShare), figure(run_metric::kBusiestLoop)) >= kSaturatedLoad;
  // A search stops where it was held back, so it never learnt what lies beyond.
  if (share <= 0 || share >= 1 || saturated || result.run.action == Action::search) return std::nullopt;
  if (metric.unit == Unit::percent)
    return std::min(100.0, std::max(*value + late_points, *value / (1 - share)));
  if (higher_is_better(metric)) return *value / (1 - share);
  const double delay_s =
      std::max(figure(run_metric::kLongestDelay), figure(run_metric::kTimerLateness.at(Percentile::max)));
  return *value > delay_s ? std::optional((*value - delay_s) * (1 - share)) : std::nullopt;
}

std::string name_of(Flaw flaw) { return kFlawWords.at(static_cast<size_t>(flaw)).id; }
std::string describe_flaw(Flaw flaw) { return kFlawWords.at(static_cast<size_t>(flaw)).clause; }

bool is_measurement(const Result& result) {
  const Action action = result.run.action;
  return action != Action::datasize && action != Action::datagen && action != Action::configview &&
         !is_warm_up(result);
}

bool follows_demand(const Result& result) {
  if (result.run.action == Action::search) return false;
  if (const Json& met = run_metric::kDemandMet.in(result.metrics); met.is_boolean()) return met.get<bool>();
  // The reference does not say, but a utilization that passes means that it was.
  return result.verdict == Verdict::pass &&
         std::ranges::any_of(tracked_metrics(result), [](const Metric& metric) {
           return metric.role == Metric::Role::quality && metric.unit == Unit::percent;
         });
}

double units_of(const Result& run) {
  double units = 0;
  for (const Json& host : run.hosts) units += lookup_number(host, "units").value_or(0);
  return units;
}

bool higher_is_better(const Metric& metric) { return metric.role != Metric::Role::latency; }

double least_change(const Metric& metric) {
  if (metric.role == Metric::Role::latency) return 0.10;
  return metric.unit == Unit::fraction ? 0.01 : 0.03;
}

std::string workload_title(const RunIdentity& run) {
  std::string title = run.workload.empty() ? "unknown workload" : run.workload;
  if (!run.model.empty()) title += " " + run.model;
  if (run.action != Action::unknown && run.action != Action::run) title += " " + name_of(run.action);
  if (!run.store.empty() && run.store != default_store().word) title += " (" + run.store + ")";
  return title;
}

std::string short_time(double unix_seconds) {
  constexpr double kYear9000 = 2.2e11;
  return iso_time(std::clamp(unix_seconds, 0.0, kYear9000)).substr(0, 16).replace(10, 1, " ");
}

std::string format_change(double ratio) {
  const std::string text = fmt::format("{:+.1f}%", (ratio - 1) * 100);
  return text == "-0.0%" ? "+0.0%" : text;
}

}  // namespace stoker
