#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/base/units.h"
#include "reporting/compare/stages.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/method.h"
#include "reporting/metrics/power_metrics.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/search_metrics.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/system/efficiency.h"

// The figures of each match, their ratios, and what may be concluded from them.
namespace stoker::compare {
namespace {

using Role = Metric::Role;

/// The chance that any interval in one system's table misses. It is shared out among the rows, or two equal
/// systems would differ in one row of twenty.
constexpr double kTableRisk = 0.05;

/// Why a system could do more than its figure shows.
enum class Bound { none, demand, ceiling, client };

Bound bound_of(const Repeats& runs, const Metric& metric) {
  const auto any = [&](const auto& holds) { return std::any_of(runs.begin(), runs.end(), holds); };
  if (flaw_of(*runs.back()) == Flaw::client_limited) return Bound::client;
  if (metric.role == Role::rate && any([](const Result* run) { return follows_demand(*run); })) {
    return Bound::demand;
  }
  const FindingKind& capped_by = metric.role == Role::limit ? kLimitNotReached : kNotSaturated;
  const bool capped = any([&](const Result* run) { return has_finding(run->findings, capped_by); });
  return capped && metric.has_efficiency() ? Bound::ceiling : Bound::none;
}

std::string method_change_of(const Match& match, const Metric& metric) {
  return method_change_between(*match.base.back(), *match.other.back(), metric).value_or("");
}

/// Of a side that ran before and after a change of method, only the runs since then count.
Repeats by_newest_method(Repeats runs, const Metric& metric) {
  const Result& newest = *runs.back();
  std::erase_if(runs,
                [&](const Result* run) { return method_change_between(*run, newest, metric).has_value(); });
  return runs;
}

Figure figure_of(const Repeats& runs, const std::string& key) {
  Figure figure;
  for (const Result* run : runs) {
    const auto value = lookup_number(run->metrics, key);
    if (!value) continue;
    figure.runs.push_back(*value);
    const Json& all = search::metric::kSamples.in(run->metrics);
    for (const Json& sample : all.contains(key) ? all[key] : lookup(all, key)) {
      if (sample.is_number()) figure.samples.push_back(sample.get<double>());
    }
  }
  return figure;
}

/// How many times its count the next load is that a search saw fail; 1 if it found no count. What the system
/// can carry lies between the two.
double step_above_count(const Result& run) {
  for (const Metric& metric : tracked_metrics(run)) {
    const double count = lookup_number(run.metrics, metric.key).value_or(0);
    if (metric.role != Role::limit || metric.unit != Unit::count || count <= 0) continue;
    for (const Json& point : search::metric::kCurve.in(run.metrics)) {
      const double load = search::point::kLoad.number(point).value_or(0);
      if (load > count) return (search::point::kPassed.in(point) == false ? load : count + 1) / count;
    }
    return (count + 1) / count;
  }
  return 1;
}

/// It holds for the count, and for all that was measured at the count.
double rounding_of(const Repeats& runs) {
  Figure steps;
  for (const Result* run : runs) steps.runs.push_back(step_above_count(*run));
  return steps.centre();
}

std::string runs_note(const Row& row) {
  const int needed = row.ratio.runs_needed.value_or(kAdvisedRuns);
  return fmt::format("needs {}{} runs each", needed >= kMostRunsAdvised ? "over " : "", needed);
}

/// Why a row has no winner whatever its figures are; an empty reason if it may have one.
std::pair<const char*, const char*> obstacle_to(const Row& row, const Match& match, Bound base, Bound other) {
  if (match.same_runs) return {"same_runs", "these are the same runs"};
  if (!row.method_change.empty()) return {"method_changed", "Stoker's method changed"};
  if (match.loads.bear_on(row.metric.role)) return {"load_differs", "the loads differ"};
  if (base == Bound::client || other == Bound::client) return {"client_limited", "the client was the limit"};
  if (base == Bound::demand && other == Bound::demand) return {"follows_demand", "both met the demand"};
  return {"", ""};
}

/// Sets the outcome, or the reason why there is none.
void conclude(Row& row, const Match& match, Bound base, Bound other) {
  const auto unclear = [&](const char* reason, std::string note) {
    row.reason = reason;
    row.note = std::move(note);
    if (row.reason != "too_few_runs") row.ratio.runs_needed.reset();
  };
  if (const auto [reason, note] = obstacle_to(row, match, base, other); *reason != 0)
    return unclear(reason, note);
  // A lower bound can win, but it cannot lose: its interval has no end that way.
  if (const int gain = higher_is_better(row.metric) ? row.ratio.direction : -row.ratio.direction; gain != 0) {
    row.outcome = gain > 0 ? Outcome::better : Outcome::worse;
    if (row.base.leans_on_samples() || row.other.leans_on_samples()) row.note = "from samples within a run";
    return;
  }
  if (row.ratio.alike)
    return unclear("alike", fmt::format("alike within {:g}%", least_change(row.metric) * 100));
  if (row.ratio.runs_needed) return unclear("too_few_runs", runs_note(row));
  if (base != Bound::none || other != Bound::none) return unclear("lower_bound", "the limit was not reached");
  const auto has_zero = [](const Figure& figure) { return std::ranges::min(figure.repeats()) <= 0; };
  if (has_zero(row.base) || has_zero(row.other)) return unclear("zero", "a figure is zero");
  unclear("rounding", "too near for a whole count to tell");
}

void settle(Row& row, const Match& match, double risk) {
  const auto qualify = [&](Figure& figure, const Repeats& runs, Bound bound) {
    figure.lower_bound = bound != Bound::none && higher_is_better(row.metric);
    if (row.metric.role == Role::limit) figure.rounding = rounding_of(runs);
    // Scaling changes both figures alike, so their ratio stands even where they cannot be shown.
    return (figure.lower_bound && can_be_shown(row.metric) ? "≥ " : "") +
           shown_figure(row.metric, figure.centre());
  };
  const Bound base = bound_of(match.base, row.metric);
  const Bound other = bound_of(match.other, row.metric);
  row.base_text = qualify(row.base, match.base, base);
  row.other_text = qualify(row.other, match.other, other);
  row.ratio = estimate_ratio(row.base, row.other, least_change(row.metric), risk);
  if (match.same_runs) row.ratio = {.value = row.ratio.value};
  conclude(row, match, base, other);
  if (base != Bound::ceiling && other != Bound::ceiling) return;
  if (!row.note.empty()) row.note += "; ";
  row.note += base == other ? "both searches hit their ceilings" : "a search hit its ceiling";
}

/// A figure over one of divisors(), or past their end over the price. Empty where that is unknown.
Figure divide(const Repeats& runs, const Side& side, const Metric& metric, size_t divisor) {
  Figure result;
  for (const Result* run : by_newest_method(runs, metric)) {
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
std::vector<Metric> efficiency_metrics(const std::vector<Row>& rows) {
  std::vector<Metric> chosen;
  for (const Role role : {Role::rate, Role::limit}) {
    for (const Row& row : rows) {
      if (row.metric.role != role || !can_be_shown(row.metric) || row.reason == "follows_demand") continue;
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
  for (const Metric& metric : efficiency_metrics(match.rows)) {
    for (size_t i = 0; i < all.size(); ++i) {
      Row row{.metric = metric,
              .per = std::string(all[i].label),
              .base = divide(match.base, base, metric, i),
              .other = divide(match.other, other, metric, i)};
      if (row.base.runs.empty() || row.other.runs.empty()) continue;
      row.method_change = method_change_of(match, metric);
      row.metric.key = fmt::format("efficiency.{}.{}", metric.key, all[i].key);
      row.metric.label = fmt::format("{} {}", metric.label, all[i].label);
      match.rows.push_back(std::move(row));
      settle(match.rows.back(), match, risk);
    }
  }
}

/// A side does not track what it had none of, such as an outage, and the other's must still be shown.
std::vector<Metric> metrics_of_either(const Match& match) {
  std::vector<Metric> metrics = tracked_metrics(*match.base.back());
  for (const Metric& metric : tracked_metrics(*match.other.back())) {
    if (std::ranges::count(metrics, metric.key, &Metric::key) == 0) metrics.push_back(metric);
  }
  return metrics;
}

/// An idle system draws least, so the watts themselves name no winner.
void add_power_row(Match& match) {
  const Metric watts{power_metric::kMeanWatts.key, "Measured power", Unit::count, Role::latency};
  Row row{.metric = watts,
          .base = figure_of(match.base, watts.key),
          .other = figure_of(match.other, watts.key),
          .reason = "not_ranked",
          .note = "the figures per watt are ranked"};
  if (row.base.runs.empty() || row.other.runs.empty()) return;
  row.base_text = format_number(row.base.centre()) + " W";
  row.other_text = format_number(row.other.centre()) + " W";
  row.ratio.value = ratio(row.other.centre(), row.base.centre());
  match.rows.push_back(std::move(row));
}

}  // namespace

void fill_rows(Comparison& comparison) {
  std::vector<double> rows_of_side(comparison.sides.size());
  for (Match& match : comparison.matches) {
    for (const Metric& metric : metrics_of_either(match)) {
      Row row{.metric = metric,
              .base = figure_of(by_newest_method(match.base, metric), metric.key),
              .other = figure_of(by_newest_method(match.other, metric), metric.key),
              .method_change = method_change_of(match, metric)};
      if (!row.base.runs.empty() && !row.other.runs.empty()) match.rows.push_back(std::move(row));
    }
    rows_of_side[match.side] += static_cast<double>(match.rows.size());
  }
  std::erase_if(comparison.matches, [](const Match& match) { return match.rows.empty(); });
  for (Match& match : comparison.matches) {
    // An efficiency is the same measurement over a constant, so it takes no share of its own.
    const double risk = kTableRisk / rows_of_side[match.side];
    for (Row& row : match.rows) settle(row, match, risk);
    add_power_row(match);
    add_efficiency_rows(match, comparison.sides[0], comparison.sides[match.side], risk);
  }
}

}  // namespace stoker::compare
