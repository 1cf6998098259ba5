#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/statistics.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/other_traffic.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/search_metrics.h"

namespace stoker::search {
namespace {

const FindingKind kStrayMiss{"stray_miss", Effect::informs,
                             "A search's probe missed once, and its load held when it was tried again."};

Json curve_metrics(const SearchEvidence& record) {
  const Probes curve = curve_of(record);
  const std::optional<uint64_t> knee = knee_of(curve);
  Json points = Json::array();
  for (const Probe* probe : curve) {
    points.push_back(metrics_of({{point::kLoad, probe->load},
                                 {point::kValue, probe->value},
                                 {point::kPassed, probe->passed},
                                 {point::kConfirming, probe->kind == kConfirm},
                                 {point::kSustained, probe->sustained_au_percent},
                                 {point::kRate, probe->bytes_per_s},
                                 {point::kP99, probe->p99_s()},
                                 {point::kKnee, probe->load == knee}}));
  }
  return points;
}

/// What the confirming run's own scorer had to say holds for the search, but for what the search settles.
void carry_findings(const SearchEvidence& record, Score& score) {
  const Probes runs = confirming_runs(record);
  if (runs.empty()) return;
  for (const Finding& finding : runs.back()->findings) {
    // What held back a run that passed took nothing from the answer.
    if (effect_of(finding) != Effect::bounds) add_once(score.findings, finding);
  }
}

/// The curve and the figures leave out a miss that did not repeat, so the result must tell of it.
void note_stray_misses(const SearchEvidence& record, const SearchReport& report, Score& score) {
  std::vector<std::string> loads;
  for (const Probe* last : curve_of(record)) {
    const auto missed = [&](const Probe& probe) {
      return probe.tries_load() && probe.load == last->load && !probe.passed;
    };
    if (last->passed && std::ranges::any_of(record.probes, missed))
      loads.push_back(plural(last->load, report.load));
  }
  if (loads.empty()) return;
  score.findings.push_back(
      {kStrayMiss,
       fmt::format("A probe missed with {}, and then passed when it was repeated. The figures leave "
                   "the miss out. The load is near the limit, or the storage or client is unsteady.",
                   join(loads, " and with "))});
}

Score score_search(const Evidence& evidence) {
  const auto record = evidence.ranks.at(0).workload.get<SearchEvidence>();
  const SearchReport& report = search_report_of(evidence.run.workload, evidence.plan.settings);
  const Probes curve = curve_of(record);
  Score score;
  Json& metrics = score.metrics;
  if (report.score != nullptr) {
    report.score(evidence, record, score);
  } else {
    metric::kMaxLoad.slot(metrics) = record.confirmed;
    set_target_and_traffic(evidence, record, metrics);
  }
  metric::kUnloadedP99.slot(metrics) = curve.empty() ? std::nullopt : curve.front()->p99_s();
  const Limit limit = find_limit(report, record, metrics);
  metric::kLimitedBy.slot(metrics) = limit.cause;
  metric::kKnee.slot(metrics) = knee_of(curve);
  metric::kCurve.slot(metrics) = curve_metrics(record);
  metric::kProbes.slot(metrics) = record.probes.size();
  if (limit.cause == "client" && !has_finding(score.findings, kClientLimited)) {
    score.findings.push_back(
        {kClientLimited, "The client was the limit, so the storage may do better. Add cores or hosts."});
  }
  score.findings.insert(score.findings.begin(),
                        {limit.was_reached() ? kLimitFound : kLimitNotReached, limit.message});
  if (limit.cause == "other_traffic")
    score.findings.push_back(
        {kOtherTraffic, "Something else used the device, so the storage may do better."});
  if (record.confirmed == 0) {
    score.findings.push_back({kNoLoadHeld, "Not even the lightest load met the criterion."});
    if (limit.explained) score.findings.push_back(miss_explained());
  }
  carry_findings(record, score);
  note_stray_misses(record, report, score);
  return score;
}

/// Tails at the limit are left out: the better system has them at a heavier load.
std::vector<Metric> tracked_of_search(const Result& result) {
  const SearchReport& report = search_report_of(result);
  Metric most = metric::kMaxLoad;
  most.label = "Most " + plural_of(report.load);
  std::vector<Metric> tracked = report.tracked != nullptr ? report.tracked() : std::vector{most};
  tracked.emplace_back(metric::kUnloadedP99).label = fmt::format("Unloaded {} P99", report.latency);
  return tracked;
}

}  // namespace

Probes probes_of(const SearchEvidence& record, const char* kind) {
  Probes chosen;
  for (const Probe& probe : record.probes) {
    if (probe.kind == kind && !probe.refusal) chosen.push_back(&probe);
  }
  return chosen;
}

Probes confirming_runs(const SearchEvidence& record) {
  Probes runs = probes_of(record, kConfirm);
  std::erase_if(runs, [&](const Probe* probe) { return probe->load != record.confirmed || !probe->passed; });
  return runs;
}

void set_mean(Json& metrics, const Metric& metric, const Probes& probes,
              const std::function<std::optional<double>(const Probe&)>& figure) {
  std::vector<double> values;
  for (const Probe* probe : probes) {
    if (const std::optional<double> value = figure(*probe)) values.push_back(*value);
  }
  metric.slot(metrics) = values.empty() ? Json() : Json(mean(values));
  if (values.size() > 1) metric::kSamples.slot(metrics)[metric.key] = values;
}

Json worst_latency(const Probes& runs) {
  if (runs.empty()) return {};
  return (*std::ranges::max_element(runs, {}, &Probe::p99_s))->latency_s;
}

void set_target_and_traffic(const Evidence& evidence, const SearchEvidence& record, Json& metrics) {
  metric::kMaxP99.slot(metrics) = lookup(evidence.plan.settings, "max_p99_s");
  set_mean(metrics, metric::kRate, confirming_runs(record), &Probe::bytes_per_s);
}

Probes curve_of(const SearchEvidence& record) {
  std::map<uint64_t, const Probe*> latest;
  for (const Probe& probe : record.probes) {
    if (probe.tries_load()) latest[probe.load] = &probe;
  }
  Probes curve;
  for (const auto& [load, probe] : latest) curve.push_back(probe);
  return curve;
}

std::optional<uint64_t> knee_of(const Probes& curve) {
  Probes timed = curve;
  std::erase_if(timed, [](const Probe* probe) { return probe->p99_s().value_or(0) <= 0; });
  if (timed.empty()) return std::nullopt;
  // Kleinrock's power. Beyond its peak, the wait grows faster than the work that is done.
  const auto power = [](const Probe* probe) {
    return probe->bytes_per_s.value_or(probe->value.value_or(0)) / probe->p99_s().value_or(1);
  };
  const Probe* peak = *std::ranges::max_element(timed, {}, power);
  constexpr double kBend = 1.5;
  if (timed.back()->p99_s() < kBend * peak->p99_s().value_or(0)) return std::nullopt;
  return peak->load;
}

const Scorer& scorer() {
  static const Scorer of_searches = {.action = Action::search,
                                     .score = score_search,
                                     .describe = describe_search,
                                     .headline = search_headline,
                                     .tracked = tracked_of_search,
                                     .has_criterion = [](const Result&) { return true; }};
  return of_searches;
}

}  // namespace stoker::search
