#include "reporting/metrics/load_curve.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/search_metrics.h"

namespace stoker::load_curve {
namespace {

const Json& home_of_curve(const Result& result) {
  return kUnit.in(result.metrics).is_null() ? lookup(result.metrics, kBesideOwnCurve) : result.metrics;
}

double percent_offered(const search::Probe& probe) { return static_cast<double>(probe.load) / 10; }
double rate_offered(const search::Probe& probe) {
  return search::point::kLoad.number(probe.workload).value_or(0);
}
bool kept_up(const search::Probe& probe) {
  return !probe.refusal && !has_finding(probe.findings, kRateNotMet);
}

std::string entry_remarks(const Json& entry) {
  std::vector<std::string> remarks;
  if (kKeptUp.in(entry) != true) {
    remarks.emplace_back("backlog grows");
  } else if (search::point::kPassed.in(entry) != true) {
    remarks.emplace_back("over the target");
  }
  if (kClientLate.in(entry) == true) remarks.emplace_back("client late");
  if (search::point::kKnee.in(entry) == true) remarks.emplace_back("knee");
  return join(remarks, "; ");
}

}  // namespace

std::optional<double> Point::latency(Percentile percentile) const {
  return kLatency.at(percentile).number(metrics_of({{kLatency, latency_s}}));
}

std::optional<double> Curve::rate_at(double load_percent) const {
  const auto point = std::ranges::find(points, load_percent, &Point::load_percent);
  return point == points.end() ? std::nullopt : std::optional(point->offered_per_s);
}

std::optional<double> Curve::latency_at(double rate_per_s, Percentile percentile) const {
  const Point* below = nullptr;
  for (const Point& point : points) {
    const std::optional<double> latency = point.latency(percentile);
    if (!point.kept_up || !latency) continue;
    if (point.offered_per_s == rate_per_s) return latency;
    if (point.offered_per_s < rate_per_s) {
      below = &point;
      continue;
    }
    if (below == nullptr) break;
    const double share = (rate_per_s - below->offered_per_s) / (point.offered_per_s - below->offered_per_s);
    return (1 - share) * below->latency(percentile).value_or(0) + share * *latency;
  }
  return std::nullopt;
}

std::optional<double> Curve::most_within(double p99_s) const {
  std::optional<double> most;
  for (const Point& point : points) {
    const std::optional<double> tail = point.latency(Percentile::p99);
    if (point.kept_up && tail && *tail <= p99_s) most = point.offered_per_s;
  }
  return most;
}

std::optional<Curve> curve_in(const Result& result) {
  const Json& home = home_of_curve(result);
  if (kUnit.in(home).is_null()) return std::nullopt;
  Curve curve{.unit = kUnit.text(home), .knee_per_s = kKnee.number(home)};
  for (const Json& entry : search::metric::kCurve.in(home)) {
    curve.points.push_back({.load_percent = kLoadPercent.number(entry).value_or(0),
                            .offered_per_s = search::point::kLoad.number(entry).value_or(0),
                            .achieved_per_s = search::point::kValue.number(entry).value_or(0),
                            .bytes_per_s = search::point::kRate.number(entry),
                            .latency_s = kLatency.in(entry),
                            .kept_up = kKeptUp.in(entry) == true});
  }
  return curve;
}

Table table_of(const Result& result) {
  const Json& home = home_of_curve(result);
  const std::string unit = printable(kUnit.text(home));
  if (unit.empty()) return {};
  Table table{.header = {"load", "offered", unit, "P50", "P99", "P99.9", kTailRatio.label, ""}};
  for (const Json& entry : search::metric::kCurve.in(home)) {
    table.add({fmt::format("{:g}%", kLoadPercent.number(entry).value_or(0)),
               format_number(search::point::kLoad.number(entry).value_or(0)),
               format_number(search::point::kValue.number(entry).value_or(0)),
               kLatency.at(Percentile::p50).figure(entry), kLatency.at(Percentile::p99).figure(entry),
               kLatency.at(Percentile::p999).figure(entry),
               format_number(kTailRatio.number(entry).value_or(0)), entry_remarks(entry)});
  }
  const std::optional<double> knee = kKnee.number(home);
  const bool was_overloaded = std::ranges::any_of(
      search::metric::kCurve.in(home), [](const Json& entry) { return kKeptUp.in(entry) != true; });
  table.notes.push_back(knee ? fmt::format("Latency turns upward after {} {}, {:g}% of the most.",
                                           format_number(*knee), unit, kKneePercent.number(home).value_or(0))
                        : was_overloaded
                            ? "No knee shows, although a backlog grew. A longer --probe-time may find it."
                            : "Latency does not turn upward.");
  if (const std::optional<double> most = kMostWithinP99.number(home)) {
    table.notes.push_back(fmt::format("{} {} {}, arriving at random.",
                                      *most > 0 ? "It holds " + format_number(*most) : "It holds no", unit,
                                      search::within_target(result)));
  }
  return table;
}

bool is_offer(const search::Probe& probe) { return probe.kind == kOffered || probe.kind == kNarrowing; }

std::string describe_offer(const search::Probe& probe) {
  if (probe.refusal)
    return fmt::format("{:g}% load cannot start: {}", percent_offered(probe), *probe.refusal);
  return fmt::format(
      "{:g}% load: {}, P99 {}{}", percent_offered(probe), format_figure(probe.value, Unit::per_second),
      format_figure(probe.p99_s(), Unit::seconds), kept_up(probe) ? "" : "; the backlog grows");
}

Json score(const search::SearchEvidence& record, const char* unit, const Metric& achieved,
           std::optional<double> max_p99_s) {
  namespace point = search::point;
  const search::Probes offers = search::probes_of(record, kOffered);
  // An overload shows that latency turns upward, but cannot be where it does.
  search::Probes steady = offers;
  std::erase_if(steady,
                [&](const search::Probe* probe) { return !kept_up(*probe) && probe != offers.back(); });
  const std::optional<uint64_t> knee = search::knee_of(steady);
  Json metrics = metrics_of(
      {{kUnit, unit}, {kKnee, nullptr}, {kKneePercent, nullptr}, {search::metric::kCurve, Json::array()}});
  for (const search::Probe* probe : offers) {
    const double median_s = lookup_number(probe->latency_s, "p50").value_or(0);
    search::metric::kCurve.slot(metrics).push_back(
        metrics_of({{kLoadPercent, percent_offered(*probe)},
                    {point::kLoad, rate_offered(*probe)},
                    {point::kValue, probe->value},
                    {achieved, probe->value},
                    {point::kRate, probe->bytes_per_s},
                    {kLatency, probe->latency_s},
                    {point::kP99, probe->p99_s()},
                    {kTailRatio, ratio(probe->p99_s().value_or(0), median_s)},
                    {kKeptUp, kept_up(*probe)},
                    {kClientLate, has_finding(probe->findings, kClientBehind)},
                    {point::kPassed, probe->passed},
                    {point::kKnee, probe->load == knee}}));
    if (probe->load != knee) continue;
    kKnee.slot(metrics) = rate_offered(*probe);
    kKneePercent.slot(metrics) = percent_offered(*probe);
  }
  double most = 0;
  for (const search::Probe& probe : record.probes) {
    if (is_offer(probe) && probe.passed) most = std::max(most, rate_offered(probe));
  }
  kMostWithinP99.slot(metrics) = max_p99_s ? Json(most) : Json();
  return metrics;
}

}  // namespace stoker::load_curve
