#include "reporting/metrics/load_curve.h"

#include "reporting/metrics/search_metrics.h"

namespace stoker::load_curve {

std::optional<double> Point::latency(Percentile percentile) const {
  return kLatency.at(percentile).number(metrics_of({{kLatency, latency_s}}));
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
  const Json& home =
      kUnit.in(result.metrics).is_null() ? lookup(result.metrics, kBesideOwnCurve) : result.metrics;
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

}  // namespace stoker::load_curve
