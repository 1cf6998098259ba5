#include "reporting/compare/curves.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/statistics.h"
#include "engine/base/units.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/load_curve.h"

namespace stoker::compare {
namespace {

using load_curve::Curve;
using Curves = std::vector<Curve>;

/// With only the loads that were kept up with, since the latency of the others grows with the run's length.
Curves curves_of(const Repeats& runs) {
  Curves curves;
  for (const Result* run : runs) {
    std::optional<Curve> curve = load_curve::curve_in(*run);
    if (!curve) continue;
    std::erase_if(curve->points, [](const load_curve::Point& point) {
      return !point.kept_up || !point.latency(Percentile::p99);
    });
    if (!curve->points.empty()) curves.push_back(std::move(*curve));
  }
  return curves;
}

LatencyAtLoad latency_at_load(const Curves& curves, double load_per_s) {
  LatencyAtLoad found;
  std::vector<double> medians;
  std::vector<double> tails;
  for (const Curve& curve : curves) {
    const double lightest = curve.points.front().offered_per_s;
    found.at_most |= load_per_s < 0.9 * lightest;
    const double at = std::max(load_per_s, lightest);
    if (const auto median = curve.latency_at(at, Percentile::p50)) medians.push_back(*median);
    if (const auto tail = curve.latency_at(at, Percentile::p99)) tails.push_back(*tail);
  }
  if (tails.size() < curves.size()) return {};
  found.p50_s = mean(medians);
  found.p99_s = mean(tails);
  return found;
}

double load_within(const Curves& curves, double p99_s) {
  std::vector<double> loads;
  for (const Curve& curve : curves) loads.push_back(curve.most_within(p99_s).value_or(0));
  return mean(loads);
}

/// Round figures, from the first that either system meets to the first that both meet at every load.
std::vector<double> shared_tails(const Curve& base, const Curve& other) {
  std::vector<double> tails;
  for (const Curve* curve : {&base, &other}) {
    for (const load_curve::Point& point : curve->points)
      tails.push_back(point.latency(Percentile::p99).value_or(0));
  }
  const auto [least, most] = std::ranges::minmax(tails);
  std::vector<double> limits;
  for (int power = -6; power < 4; ++power) {
    for (const double digit : {1, 2, 5}) {
      const double limit = digit * std::pow(10, power);
      if (limit >= least && (limits.empty() || limits.back() < most)) limits.push_back(limit);
    }
  }
  return limits;
}

/// What the other side adds to the base's latency; negative if it is quicker.
std::optional<double> added_latency(const Overlay::EqualLoad& row,
                                    std::optional<double> LatencyAtLoad::*figure) {
  const std::optional<double> base = row.base.*figure;
  const std::optional<double> other = row.other.*figure;
  return base && other ? std::optional(*other - *base) : std::nullopt;
}

std::string latency_cell(const LatencyAtLoad& side, std::optional<double> seconds) {
  return seconds ? (side.at_most ? "≤ " : "") + format_seconds(*seconds) : "-";
}

std::string added_cell(const Overlay::EqualLoad& row, std::optional<double> seconds) {
  if (!seconds) return "-";
  const char* bound = row.base.at_most == row.other.at_most ? "" : row.base.at_most ? "≥ " : "≤ ";
  return fmt::format("{}{}{}", bound, *seconds < 0 ? "-" : "+", format_seconds(std::abs(*seconds)));
}

Json latency_json(const LatencyAtLoad& side) {
  return {{"p50_s", side.p50_s}, {"p99_s", side.p99_s}, {"upper_bound", side.at_most}};
}

}  // namespace

std::optional<Overlay> overlay_of(const Match& match) {
  const Curves base = curves_of(match.base);
  const Curves other = curves_of(match.other);
  const bool method_changed =
      std::ranges::any_of(match.rows, [](const Row& row) { return !row.method_change.empty(); });
  if (base.empty() || other.empty() || method_changed || match.loads.bear_on(Metric::Role::latency))
    return std::nullopt;
  Overlay overlay{.unit = base.back().unit};
  const bool base_is_slower =
      base.back().points.back().offered_per_s < other.back().points.back().offered_per_s;
  for (const load_curve::Point& point : (base_is_slower ? base : other).back().points) {
    const double load = point.offered_per_s;
    const Overlay::EqualLoad row{load, latency_at_load(base, load), latency_at_load(other, load)};
    if (row.base.p99_s && row.other.p99_s) overlay.equal_loads.push_back(row);
  }
  for (const double limit : shared_tails(base.back(), other.back())) {
    const Overlay::EqualTail row{limit, load_within(base, limit), load_within(other, limit)};
    const Overlay::EqualTail* last = overlay.equal_tails.empty() ? nullptr : &overlay.equal_tails.back();
    if (last == nullptr || last->base_per_s != row.base_per_s || last->other_per_s != row.other_per_s)
      overlay.equal_tails.push_back(row);
  }
  return overlay;
}

Tables overlay_tables(const Comparison& comparison, const Match& match) {
  const std::optional<Overlay> overlay = overlay_of(match);
  if (!overlay) return {};
  const std::string& base = comparison.sides[0].name;
  const std::string& other = comparison.sides[match.side].name;
  Table loads{.header = {overlay->unit, base + " P50", other + " P50", "Added", base + " P99", other + " P99",
                         "Added"},
              .caption = fmt::format("Latency at equal load: {}.", match.title)};
  for (const Overlay::EqualLoad& row : overlay->equal_loads) {
    std::vector<std::string> cells = {format_number(row.load_per_s)};
    for (const auto figure : {&LatencyAtLoad::p50_s, &LatencyAtLoad::p99_s}) {
      cells.insert(cells.end(),
                   {latency_cell(row.base, row.base.*figure), latency_cell(row.other, row.other.*figure),
                    added_cell(row, added_latency(row, figure))});
    }
    loads.add(std::move(cells));
  }
  for (const auto& [runs, name] : {std::pair(&match.base, &base), {&match.other, &other}}) {
    if (flaw_of(*runs->back()) == Flaw::client_limited)
      loads.notes.push_back(
          fmt::format("The client held back the search on {}, so the storage may do better.", *name));
  }
  Table tails{
      .header = {"Within a P99 of", base, other, "Ratio"},
      .caption = fmt::format("The most {} that each held, of the loads that it was offered.", overlay->unit)};
  for (const Overlay::EqualTail& row : overlay->equal_tails) {
    const auto held = [](double load) { return load > 0 ? format_number(load) : "0"; };
    const bool both = row.base_per_s > 0 && row.other_per_s > 0;
    tails.add({format_seconds(row.p99_s), held(row.base_per_s), held(row.other_per_s),
               both ? format_number(row.other_per_s / row.base_per_s) : "-"});
  }
  return {loads, tails};
}

Json overlays_json(const Comparison& comparison) {
  Json all = Json::array();
  for (const Match& match : comparison.matches) {
    const std::optional<Overlay> overlay = overlay_of(match);
    if (!overlay) continue;
    Json loads = Json::array();
    for (const Overlay::EqualLoad& row : overlay->equal_loads) {
      loads.push_back({{"load_per_s", row.load_per_s},
                       {"base", latency_json(row.base)},
                       {"other", latency_json(row.other)},
                       {"added_p50_s", added_latency(row, &LatencyAtLoad::p50_s)},
                       {"added_p99_s", added_latency(row, &LatencyAtLoad::p99_s)}});
    }
    Json tails = Json::array();
    for (const Overlay::EqualTail& row : overlay->equal_tails)
      tails.push_back(
          {{"p99_s", row.p99_s}, {"base_per_s", row.base_per_s}, {"other_per_s", row.other_per_s}});
    all.push_back({{"title", match.title},
                   {"base_system", comparison.sides[0].name},
                   {"system", comparison.sides[match.side].name},
                   {"unit", overlay->unit},
                   {"at_equal_load", loads},
                   {"within_equal_p99", tails}});
  }
  return all;
}

void advise_on_curves(Comparison& comparison, size_t side) {
  // One pair of curves has no interval, so only a gap well beyond a night's noise is put in words.
  constexpr double kLeastGap = 1.25;
  for (const Match& match : comparison.matches) {
    const std::optional<Overlay> overlay =
        match.side == side && !match.same_runs ? overlay_of(match) : std::nullopt;
    if (!overlay || overlay->equal_loads.empty()) continue;
    const Overlay::EqualLoad& row = overlay->equal_loads.front();
    const bool other_is_slower = row.other.p50_s > row.base.p50_s;
    const LatencyAtLoad& slower = other_is_slower ? row.other : row.base;
    const LatencyAtLoad& quicker = other_is_slower ? row.base : row.other;
    const double quick_s = quicker.p50_s.value_or(0);
    if (slower.at_most || slower.p50_s < kLeastGap * quick_s ||
        flaw_of(*(other_is_slower ? match.other : match.base).back()) != Flaw::none)
      continue;
    comparison.advice.push_back(fmt::format(
        "For {}, at a light {} {}, {} adds {}{} to the P50 of {}, which is {}. Their P99s are {} and {}.",
        match.title, format_number(row.load_per_s), overlay->unit,
        comparison.sides[other_is_slower ? side : 0].name, quicker.at_most ? "at least " : "",
        format_seconds(slower.p50_s.value_or(0) - quick_s), comparison.sides[other_is_slower ? 0 : side].name,
        latency_cell(quicker, quick_s), latency_cell(slower, slower.p99_s),
        latency_cell(quicker, quicker.p99_s)));
  }
}

}  // namespace stoker::compare
