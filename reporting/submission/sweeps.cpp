#include "reporting/submission/sweeps.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/statistics.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/catalog/catalog.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/power_metrics.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/submission/row_words.h"

namespace stoker {
namespace {

/// All of a run's command but the swept value.
std::string sweep_key(const RunIdentity& run) {
  std::vector<std::string> words = run.command;
  std::erase_if(words, [&](const std::string& word) {
    return word == "--" + run.sweep || word.ends_with("=" + run.sweep) || word == swept_value(run);
  });
  std::ranges::sort(words);
  return join({run.organization, run.system, swept_name(run), join(words, " ")}, "\n");
}

/// The words that the titles of all points share, with "…" for those that differ.
std::string shared_title(const Sweep& sweep) {
  const auto words_of = [](const SweepPoint& point) {
    return split(qualified_title(*point.runs.back(), workload_title), " ");
  };
  const std::vector<std::string> first = words_of(sweep.points.front());
  size_t head = first.size();
  size_t tail = first.size();
  for (const SweepPoint& point : sweep.points) {
    const std::vector<std::string> own = words_of(point);
    head = std::min<size_t>(head, std::ranges::mismatch(first, own).in1 - first.begin());
    tail = std::min<size_t>(
        tail, std::mismatch(first.rbegin(), first.rend(), own.rbegin(), own.rend()).first - first.rbegin());
  }
  // A unit goes with its number.
  if (tail > 0 && head + tail < first.size() && parse_bytes("1 " + first[first.size() - tail])) --tail;
  std::vector<std::string> words;
  for (size_t i = 0; i < first.size(); ++i) {
    if (i == head) words.emplace_back("…");
    if (i < head || i + tail >= first.size()) words.push_back(first[i]);
  }
  return join(words, " ");
}

void complete_sweep(Sweep& sweep) {
  for (SweepPoint& point : sweep.points) point.runs = last_loops(point.runs);
  if (std::ranges::all_of(sweep.points, [](const SweepPoint& point) { return point.number.has_value(); }))
    std::ranges::stable_sort(sweep.points, {}, &SweepPoint::number);
  for (const SweepPoint& point : sweep.points) {
    std::vector<Metric> tracked = tracked_metrics(*point.runs.back());
    if (power_metric::kMeanWatts.number(point.runs.back()->metrics))
      tracked.push_back({power_metric::kMeanWatts.key, "Watts"});
    for (Metric& metric : tracked) {
      if (can_be_shown(metric) && std::ranges::count(sweep.metrics, metric.key, &Metric::key) == 0)
        sweep.metrics.push_back(std::move(metric));
    }
  }
  sweep.title = fmt::format("Sweep of {} on {}: {}", sweep.name, sweep.points.front().worst().run.system,
                            shared_title(sweep));
}

/// Why points failed or are in doubt. What several have in common is said once.
std::vector<std::string> notes_on_points(const Sweep& sweep) {
  std::map<std::string, std::vector<std::string>> values_with;
  std::vector<std::string> messages;
  for (const SweepPoint& point : sweep.points) {
    for (const Finding& finding : point.worst().findings) {
      const Effect effect = effect_of(finding);
      if (effect != Effect::fails && effect != Effect::voids && &finding != worst_finding(point.worst()))
        continue;
      if (!values_with.contains(finding.message)) messages.push_back(finding.message);
      values_with[finding.message].push_back(point.value);
    }
  }
  for (std::string& message : messages)
    message = fmt::format("At {}: {}", join(values_with[message], ", "), message);
  return messages;
}

void add_bars(const Sweep& sweep, Table& table) {
  constexpr double kLongestBar = 20;
  const Metric& headline = sweep.metrics.front();
  double most = 0;
  for (const SweepPoint& point : sweep.points) most = std::max(most, point.figure(headline).value_or(0));
  table.header.push_back(shown_label(headline));
  for (size_t i = 0; i < sweep.points.size(); ++i) {
    const double share = ratio(sweep.points[i].figure(headline).value_or(0), most).value_or(0);
    table.rows[i].push_back(
        replace_all(std::string(std::lround(kLongestBar * std::max(share, 0.0)), '#'), "#", "█"));
  }
}

}  // namespace

std::optional<double> SweepPoint::figure(const Metric& metric) const {
  std::vector<double> values;
  for (const Result* run : runs) {
    if (const std::optional<double> value = metric.number(run->metrics)) values.push_back(*value);
  }
  // The scale itself may be what is swept.
  std::vector<Metric> own = {metric};
  set_scales(own, *runs.back());
  return values.size() == runs.size() ? shown_value(own.front(), mean(values)) : std::nullopt;
}

const Result& SweepPoint::worst() const { return *worst_run(runs); }

std::optional<double> sweep_number(const std::string& value) {
  if (const std::optional<double> number = parse_number(value)) return number;
  if (const std::optional<uint64_t> bytes = parse_bytes(value)) return static_cast<double>(*bytes);
  return parse_seconds(value);
}

std::string swept_name(const RunIdentity& run) { return run.sweep.substr(0, run.sweep.find('=')); }
std::string swept_value(const RunIdentity& run) { return run.sweep.substr(run.sweep.find('=') + 1); }

std::vector<Sweep> sweeps_of(const std::vector<Result>& runs) {
  std::vector<Sweep> sweeps;
  std::map<std::string, size_t> places;
  for (const Result& run : runs) {
    if (run.run.sweep.empty() || !is_measurement(run)) continue;
    const auto [place, is_new] = places.try_emplace(sweep_key(run.run), sweeps.size());
    if (is_new) sweeps.push_back({.name = swept_name(run.run)});
    std::vector<SweepPoint>& points = sweeps[place->second].points;
    const std::string value = swept_value(run.run);
    const std::optional<double> number = sweep_number(value);
    const auto same = std::ranges::find_if(points, [&](const SweepPoint& point) {
      return number ? point.number == number : point.value == value;
    });
    (same == points.end() ? points.emplace_back(SweepPoint{value, number}) : *same).runs.push_back(&run);
  }
  for (Sweep& sweep : sweeps) complete_sweep(sweep);
  return sweeps;
}

Table sweep_table(const Sweep& sweep, bool bars) {
  constexpr size_t kMostFigures = 8;
  const size_t figures = std::min(sweep.metrics.size(), kMostFigures);
  Table table{.header = {sweep.name}};
  for (size_t i = 0; i < figures; ++i) table.header.push_back(shown_label(sweep.metrics[i]));
  table.header.emplace_back("Status");
  for (const SweepPoint& point : sweep.points) {
    std::vector<std::string> cells = {point.value};
    for (size_t i = 0; i < figures; ++i) {
      const std::optional<double> figure = point.figure(sweep.metrics[i]);
      cells.push_back(figure ? format_figure(figure, sweep.metrics[i].unit) : "-");
    }
    cells.push_back(run_status(point.worst()) +
                    (point.runs.size() > 1 ? fmt::format(" ({} runs)", point.runs.size()) : ""));
    table.add(std::move(cells));
  }
  table.notes = notes_on_points(sweep);
  if (figures < sweep.metrics.size()) table.notes.emplace_back("--json has the other figures.");
  if (bars && figures > 0) add_bars(sweep, table);
  return table;
}

Json sweeps_json(const std::vector<Sweep>& sweeps) {
  Json all = Json::array();
  for (const Sweep& sweep : sweeps) {
    Json points = Json::array();
    for (const SweepPoint& point : sweep.points) {
      Json metrics = Json::object();
      for (const Metric& metric : sweep.metrics) metric.slot(metrics) = point.figure(metric);
      Json folders = Json::array();
      for (const Result* run : point.runs) folders.push_back(run->run_dir);
      points.push_back({{"value", point.value},
                        {"number", point.number},
                        {"verdict", point.worst().verdict},
                        {"run_dirs", folders},
                        {"metrics", metrics}});
    }
    all.push_back({{"name", sweep.name}, {"title", sweep.title}, {"points", points}});
  }
  return all;
}

}  // namespace stoker
