#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "reporting/compare/stages.h"
#include "reporting/judge/standing.h"
#include "reporting/metrics/assess.h"
#include "reporting/system/efficiency.h"

// The figures of each match, their ratios, and what may be concluded from them.
namespace stoker::compare {
namespace {

using Role = TrackedMetric::Role;

/// The chance that any interval in one system's table misses. It is shared out among the rows, or two equal
/// systems would differ in one row of twenty.
constexpr double kTableRisk = 0.05;

/// Why a system could do more than its figure shows.
enum class Bound { none, demand, ceiling, client };

Bound bound_of(const Repeats& runs, const TrackedMetric& metric) {
  const auto any = [&](const auto& holds) { return std::any_of(runs.begin(), runs.end(), holds); };
  if (flaw_of(*runs.back()) == Flaw::client_limited) return Bound::client;
  if (metric.role == Role::rate && any([](const Result* run) { return follows_demand(*run); })) {
    return Bound::demand;
  }
  const char* capped_by = metric.role == Role::limit ? "limit_not_reached" : "not_saturated";
  const bool capped = any([&](const Result* run) { return has_finding(run->findings, capped_by); });
  return capped && metric.has_efficiency() ? Bound::ceiling : Bound::none;
}

Figure figure_of(const Repeats& runs, const std::string& key) {
  Figure figure;
  for (const Result* run : runs) {
    const auto value = lookup_number(run->metrics, key);
    if (!value) continue;
    figure.runs.push_back(*value);
    const Json& all = lookup(run->metrics, "samples");
    for (const Json& sample : all.contains(key) ? all[key] : lookup(all, key)) {
      if (sample.is_number()) figure.samples.push_back(sample.get<double>());
    }
  }
  return figure;
}

std::string runs_note(const Row& row) {
  const int needed = row.ratio.runs_needed.value_or(kAdvisedRuns);
  return fmt::format("needs {}{} runs each", needed >= kMostRunsAdvised ? "over " : "", needed);
}

/// Sets the outcome, or the reason why there is none.
void conclude(Row& row, const Match& match, Bound base, Bound other) {
  const auto unclear = [&](const char* reason, std::string note) {
    row.reason = reason;
    row.note = std::move(note);
    if (row.reason != "too_few_runs") row.ratio.runs_needed.reset();
  };
  const int gain = higher_is_better(row.metric) ? row.ratio.direction : -row.ratio.direction;
  const bool under_load = row.metric.role == Role::latency || row.metric.role == Role::quality;
  if (base == Bound::client || other == Bound::client) {
    return unclear("client_limited", "the client was the limit");
  }
  if (base == Bound::demand && other == Bound::demand)
    return unclear("follows_demand", "both met the demand");
  // A lower bound can win, but it cannot lose.
  if ((base != Bound::none && (gain > 0 || row.ratio.alike || other != Bound::none)) ||
      (other != Bound::none && (gain < 0 || row.ratio.alike))) {
    return unclear("lower_bound", "the limit was not reached");
  }
  if (under_load && match.base.back()->run.action != "search" &&
      units_of(*match.base.back()) != units_of(*match.other.back())) {
    return unclear("load_differs", "the loads differ");
  }
  if (gain != 0) {
    row.outcome = gain > 0 ? Outcome::better : Outcome::worse;
    if (row.base.leans_on_samples() || row.other.leans_on_samples()) row.note = "from samples within a run";
    return;
  }
  if (row.ratio.alike)
    return unclear("alike", fmt::format("alike within {:g}%", least_change(row.metric) * 100));
  if (row.ratio.runs_needed) return unclear("too_few_runs", runs_note(row));
  unclear("zero", "a figure is zero");
}

void settle(Row& row, const Match& match, double risk) {
  const auto text = [&](const Figure& figure, Bound bound) {
    const bool at_least = bound != Bound::none && higher_is_better(row.metric);
    return (at_least ? "≥ " : "") + format_figure(figure.centre(), row.metric.unit);
  };
  const Bound base = bound_of(match.base, row.metric);
  const Bound other = bound_of(match.other, row.metric);
  row.base_text = text(row.base, base);
  row.other_text = text(row.other, other);
  row.ratio = estimate_ratio(row.base, row.other, least_change(row.metric), risk);
  conclude(row, match, base, other);
}

/// A figure over one of divisors(), or past their end over the price. Empty where that is unknown.
Figure divide(const Repeats& runs, const Side& side, const TrackedMetric& metric, size_t divisor) {
  Figure result;
  for (const Result* run : runs) {
    const auto rows = efficiency_of({metric}, run->metrics, side.system);
    if (rows.empty() || rows[0].value <= 0) continue;
    const auto per =
        divisor < divisors().size() ? rows[0].per[divisor] : ratio(rows[0].value, side.price.value_or(0));
    if (!per) continue;
    result.runs.push_back(*per);
    for (const double sample : figure_of({run}, metric.key).samples) {
      result.samples.push_back(sample * *per / rows[0].value);
    }
  }
  return result;
}

/// Efficiency is given for the headline, and for the workload's own read and write rates.
std::vector<TrackedMetric> efficiency_metrics(const std::vector<Row>& rows) {
  std::vector<TrackedMetric> chosen;
  for (const Role role : {Role::rate, Role::limit}) {
    for (const Row& row : rows) {
      if (row.metric.role != role || row.reason == "follows_demand") continue;
      const bool main_rate =
          row.metric.unit == Unit::bytes_per_s && row.metric.key.find('.') == std::string::npos;
      if (chosen.empty() || main_rate) chosen.push_back(row.metric);
    }
  }
  return chosen;
}

void add_efficiency_rows(Match& match, const Side& base, const Side& other, double risk) {
  std::vector<Divisor> all = divisors();
  all.push_back({.key = "per_price", .label = "per unit of price"});
  for (const TrackedMetric& metric : efficiency_metrics(match.rows)) {
    for (size_t i = 0; i < all.size(); ++i) {
      Row row{.metric = metric,
              .per = std::string(all[i].label),
              .base = divide(match.base, base, metric, i),
              .other = divide(match.other, other, metric, i)};
      if (row.base.runs.empty() || row.other.runs.empty()) continue;
      row.metric.key = fmt::format("efficiency.{}.{}", metric.key, all[i].key);
      row.metric.label = fmt::format("{} {}", metric.label, all[i].label);
      match.rows.push_back(std::move(row));
      settle(match.rows.back(), match, risk);
    }
  }
}

}  // namespace

void fill_rows(Comparison& comparison) {
  std::vector<double> rows_of_side(comparison.sides.size());
  for (Match& match : comparison.matches) {
    for (const TrackedMetric& metric : tracked_metrics(*match.base.back())) {
      Row row{.metric = metric,
              .base = figure_of(match.base, metric.key),
              .other = figure_of(match.other, metric.key)};
      if (!row.base.runs.empty() && !row.other.runs.empty()) match.rows.push_back(std::move(row));
    }
    rows_of_side[match.side] += static_cast<double>(match.rows.size());
  }
  std::erase_if(comparison.matches, [](const Match& match) { return match.rows.empty(); });
  for (Match& match : comparison.matches) {
    // An efficiency is the same measurement over a constant, so it takes no share of its own.
    const double risk = kTableRisk / rows_of_side[match.side];
    for (Row& row : match.rows) settle(row, match, risk);
    add_efficiency_rows(match, comparison.sides[0], comparison.sides[match.side], risk);
  }
}

}  // namespace stoker::compare
