#include "engine/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "engine/base/units.h"
#include "reporting/metrics/mix_metrics.h"
#include "reporting/metrics/mix_score.h"
#include "reporting/metrics/promises.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"

namespace stoker::mix {
namespace {

struct ShownFigure {
  std::string label;
  Metric metric;
  double share = 1;  ///< of full size, for a time that is projected
};

bool had_outage(const Json& member) {
  const Json& phases = member_metric::kPhases.in(member);
  return std::any_of(phases.begin(), phases.end(),
                     [](const Json& figures) { return stretch::kOutage.number(figures) > 0; });
}

std::vector<ShownFigure> shown_figures(const Json& member, double share) {
  const MixReport& report = mix_report_of(member_metric::kWorkload.text(member));
  std::vector<ShownFigure> shown;
  if (report.accelerator_time != nullptr) {
    shown.push_back({"AU", stretch::kAu});
  } else if (report.work != nullptr && share == 1) {
    shown.push_back(
        {report.work + (report.remark != nullptr ? " " + report.remark(member) : ""), stretch::kWork});
  }
  shown.push_back({"bandwidth", stretch::kRate});
  // A mix is about what sharing does to the tails, so a scaled workload keeps its P99, with the scale.
  if (!report.comes_in_bursts) {
    shown.push_back(
        {share < 1 ? "P99 at scale " + format_scale(share) : "P99", stretch::kLatency.at(Percentile::p99)});
  } else if (share < 1 && had_outage(member)) {
    // An outage does not grow with the burst that it held up.
    shown.push_back({"longest burst at scale " + format_scale(share), stretch::kLatency.at(Percentile::max)});
  } else {
    shown.push_back({share < 1 ? fmt::format("longest burst, {}", kProjected) : "longest burst",
                     stretch::kLatency.at(Percentile::max), share});
  }
  return shown;
}

std::string shown_cell(const Json& figures, const ShownFigure& figure) {
  const std::optional<double> value = figure.metric.number(figures);
  return value ? format_figure(*value / figure.share, figure.metric.unit) : "-";
}

std::string signed_tenths(double value) {
  return std::abs(value) < 0.05 ? "0.0" : fmt::format("{:+.1f}", value);
}

std::string change_cell(const Json& alone, const Json& shared, const ShownFigure& figure) {
  const auto before = figure.metric.number(alone);
  const auto after = figure.metric.number(shared);
  if (!before || !after) return "-";
  const double change = (*after - *before) / figure.share;
  if (figure.metric.unit == Unit::percent) return signed_tenths(change) + " points";
  if (figure.metric.unit == Unit::seconds) return (change < 0 ? "-" : "+") + format_seconds(std::abs(change));
  return *before > 0 ? signed_tenths(100 * change / *before) + "%" : "-";
}

/// The neighbours that came and went. One that was always there cannot be told from the rest.
std::vector<std::string> passing_neighbours(const Json& member) {
  std::vector<std::string> names;
  const double whole_s = stretch::kActive.number(member_metric::kShared.in(member)).value_or(0);
  for (const auto& [name, figures] : member_metric::kBeside.in(member).items()) {
    if (stretch::kActive.number(figures).value_or(whole_s) < 0.9 * whole_s) names.push_back(name);
  }
  return names;
}

void add_sharing_rows(Table& table, std::string lead, const Json& member, const Json& shared, double share) {
  const Json& alone = member_metric::kAlone.in(member);
  for (const ShownFigure& figure : shown_figures(member, share)) {
    table.add({std::exchange(lead, {}), figure.label, shown_cell(alone, figure), shown_cell(shared, figure),
               change_cell(alone, shared, figure)});
  }
}

Slo slo_of(const Json& member, const Json& verdict) {
  return read_slo(Value::scalar("an SLO", lookup_text(verdict, "slo")),
                  member_metric::kWorkload.text(member));
}

std::string slo_outcome(const Json& verdict) {
  const Json& met = lookup(verdict, "met");
  if (met != false) return met == true ? "met" : "nothing to judge";
  return "MISSED " + describe_misses(lookup(verdict, "missed"));
}

std::string recovery_cell(const Json& figures) {
  const auto seconds = stretch::kRecovery.number(figures);
  if (!seconds && stretch::kRecovered.in(figures) == false) return "never";
  // Only a phase that an event began has a cost.
  if (!seconds) return figures.contains(stretch::kCost.key) ? "unknown" : "-";
  return *seconds > 0 ? format_seconds(*seconds) : "no trouble";
}

std::string time_cell(const Json& figures, const Metric& time) {
  return time.in(figures) == 0 ? "none" : shown_cell(figures, {"", time});
}

std::string errors_cell(const Json& figures) {
  const double lasted_s = stretch::kErrorTime.number(figures).value_or(0);
  return shown_cell(figures, {"", stretch::kErrors}) +
         (lasted_s > 0 ? " in " + format_seconds(lasted_s) : "");
}

/// With what the phase cost: "1.2 GiB/s (-40%)" or "12 ms (×3.0)".
std::string cell_against(const Json& healthy, const Json& figures, const ShownFigure& figure) {
  std::string cell = shown_cell(figures, figure);
  const auto factor =
      ratio(figure.metric.number(figures).value_or(-1), figure.metric.number(healthy).value_or(0));
  if (!factor || *factor < 0 || figure.metric.unit == Unit::percent || &figures == &healthy) return cell;
  if (*factor >= 2)
    return fmt::format("{} (×{})", cell,
                       *factor < 10 ? fmt::format("{:.1f}", *factor) : format_count(std::llround(*factor)));
  return fmt::format("{} ({:+}%)", cell, std::lround(100 * (*factor - 1)));
}

void add_phase_rows(Table& table, const std::string& name, const Json& member, double share) {
  std::string lead = name;
  const auto add = [&](const std::string& label, const Json& by_phase,
                       const std::function<std::string(const Json&)>& cell) {
    std::vector<std::string> row = {std::exchange(lead, {}), label};
    for (size_t column = 2; column < table.header.size(); ++column)
      row.push_back(cell(lookup(by_phase, table.header[column])));
    table.add(std::move(row));
  };
  const Json& phases = member_metric::kPhases.in(member);
  const Json& healthy = lookup(phases, kFirstPhase);
  for (const ShownFigure& figure : shown_figures(member, share))
    add(figure.label, phases, [&](const Json& figures) { return cell_against(healthy, figures, figure); });
  // Older results have no outages, and a stall that is part of the work is none.
  const auto any_phase = [&](const auto& holds) { return std::any_of(phases.begin(), phases.end(), holds); };
  const auto row_of_time = [&](const Metric& time) {
    add(time.label, phases, [&](const Json& figures) { return time_cell(figures, time); });
  };
  if (any_phase([](const Json& figures) { return stretch::kOutage.number(figures).has_value(); }))
    row_of_time(stretch::kOutage);
  if (any_phase([](const Json& figures) {
        return stretch::kLongestStall.number(figures) > stretch::kOutage.number(figures).value_or(-1) + 0.01;
      }))
    row_of_time(stretch::kLongestStall);
  add("errors", phases, errors_cell);
  add("time to recover", phases, recovery_cell);
  for (const Json& verdict : member_metric::kSlos.in(member)) {
    const Slo slo = slo_of(member, verdict);
    add(slo.text.substr(0, lower(slo.text).find(" during ")), lookup(verdict, "phases"),
        [&](const Json& phase) {
          const Json& met = lookup(phase, "met");
          const auto value = lookup_number(phase, "value");
          if (met.is_null()) return std::string("-");
          if (met == false && value && slo.admits(*value)) return std::string("MISSED at times");
          return (met == true ? "met" : "MISSED") + (value ? " " + slo.format(value) : "");
        });
  }
}

}  // namespace

std::string describe_misses(const Json& missed) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> parts;
  for (const Json& span : missed) {
    if (parts.size() == kMostNamed) return join(parts, ", ") + " and later";
    const auto tenths = [&](const char* key) {
      return std::round(10 * lookup_number(span, key).value_or(0)) / 10;
    };
    parts.push_back(fmt::format("{:.10g} to {:.10g} s", tenths("from_s"), tenths("to_s")));
  }
  return join(parts, ", ");
}

Table sharing_table(const Result& result) {
  const Json& metrics = result.metrics;
  const bool has_events = !metric::kEvents.in(metrics).empty();
  Table table{.header = {"Workload", "", "Alone", has_events ? "Before events" : "Together", "Change"}};
  const Json& members = metric::kWorkloads.in(metrics);
  const auto ran_alone = [](const Json& member) { return !member_metric::kAlone.in(member).is_null(); };
  // The table of phases then says the same.
  if (metric::kPhases.in(metrics).size() > 1 && std::none_of(members.begin(), members.end(), ran_alone))
    return table;
  for (const auto& [name, member] : metric::kWorkloads.in(metrics).items()) {
    const double share = share_of_member(result, name);
    add_sharing_rows(table, name, member, member_metric::kShared.in(member), share);
    for (const std::string& neighbour : passing_neighbours(member))
      add_sharing_rows(table, fmt::format("{} beside {}", name, neighbour), member,
                       lookup(member_metric::kBeside.in(member), neighbour), share);
  }
  return table;
}

Table slo_table(const Json& metrics) {
  Table table{.header = {"Workload", "SLO", "Whole run", "Worst window", "Windows missed", "Outcome"}};
  for (const auto& [name, member] : metric::kWorkloads.in(metrics).items()) {
    for (const Json& verdict : member_metric::kSlos.in(member)) {
      const Slo slo = slo_of(member, verdict);
      const auto windows = lookup_number(verdict, "windows");
      table.add({name, slo.text, slo.format(lookup_number(verdict, "value")),
                 slo.format(lookup_number(verdict, "worst_window")),
                 windows ? fmt::format("{:.0f} of {:.0f}",
                                       lookup_number(verdict, "missed_windows").value_or(0), *windows)
                         : "-",
                 slo_outcome(verdict)});
    }
  }
  return table;
}

Table phase_table(const Result& result) {
  const Json& metrics = result.metrics;
  Table table{.header = {"Workload", "In phase"}};
  std::vector<std::string> starts = {"", "from"};
  std::vector<std::string> lengths = {"", "lasted"};
  for (const Json& phase : metric::kPhases.in(metrics)) {
    table.header.push_back(lookup_text(phase, "name"));
    const double from_s = lookup_number(phase, "from_s").value_or(0);
    const Json& waited = metric::kPhaseLengths.in(metrics);
    const bool overran = waited.contains(table.header.back()) && waited[table.header.back()].is_null();
    starts.push_back(fmt::format("{:.0f} s", from_s));
    lengths.push_back((overran ? "over " : "") +
                      format_seconds(lookup_number(phase, "to_s").value_or(0) - from_s));
  }
  if (table.header.back() == kFirstPhase) return table;
  table.add(starts);
  table.add(lengths);
  for (const auto& [name, member] : metric::kWorkloads.in(metrics).items())
    add_phase_rows(table, name, member, share_of_member(result, name));
  return table;
}

Table repeat_table(const Json& metrics) {
  Table table{.header = {"Workload", "Repeated event", "", "Rounds", "Least", "Median", "Most"}};
  for (const auto& [name, member] : metric::kWorkloads.in(metrics).items()) {
    std::string lead = name;
    for (const auto& [event, figures] : member_metric::kRepeats.in(member).items()) {
      std::string second = event;
      for (const Metric& figure :
           std::vector<Metric>{stretch::kOutage, stretch::kRecovery, spread::kUndoOutage}) {
        const Json& rounds = figure.in(figures);
        if (rounds.is_null()) continue;
        const auto cell = [&](const Metric& one) {
          return one.number(rounds) ? time_cell(rounds, one) : "never";
        };
        table.add({std::exchange(lead, {}), std::exchange(second, {}), figure.label,
                   spread::kCount.figure(rounds), cell(spread::kLeast), cell(spread::kMedian),
                   cell(spread::kMost)});
      }
    }
  }
  return table;
}

Table event_table(const Json& metrics) {
  Table table{.header = {"At", "Event", "Took", "Command"}};
  std::multimap<double, std::vector<std::string>> rows;
  for (const Json& event : metric::kEvents.in(metrics)) {
    const double round = lookup_number(event, "round").value_or(0);
    const std::string name = round > 1 ? fmt::format("round {:.0f}", round) : lookup_text(event, "phase");
    for (const auto& [key, role] :
         {std::pair("run", ""), {"until", "wait for the end of "}, {"undo", "undo "}}) {
      const Json& command = lookup(event, key);
      const auto started_s = lookup_number(command, "started_s");
      if (!started_s) continue;
      const auto ended_s = lookup_number(command, "ended_s");
      rows.insert({*started_s,
                   {fmt::format("{:.1f} s", *started_s), std::string(trim(role + name)),
                    ended_s ? format_seconds(*ended_s - *started_s) : "-", lookup_text(command, "command")}});
    }
  }
  for (const auto& row : rows) table.add(row.second);
  return table;
}

std::string mix_headline(const Result& result) {
  const double slos = metric::kSlos.number(result.metrics).value_or(0);
  size_t met = 0;
  for (const Json& member : metric::kWorkloads.in(result.metrics)) {
    for (const Json& verdict : member_metric::kSlos.in(member)) met += lookup(verdict, "met") == true ? 1 : 0;
  }
  const uint64_t errors = metric::kErrors.count(result.metrics);
  const bool has_outage = metric::kOutage.number(result.metrics) > 0;
  return fmt::format("{}{}{}{} from {}", slos > 0 ? fmt::format("{} of {:.0f} SLOs met; ", met, slos) : "",
                     errors > 0 ? plural(errors, "error") + "; " : "",
                     has_outage ? "outage of " + metric::kOutage.figure(result.metrics) + "; " : "",
                     metric::kRate.figure(result.metrics),
                     plural(metric::kWorkloads.in(result.metrics).size(), "workload"));
}

Tables describe_mix(const Result& result) {
  const Json& metrics = result.metrics;
  const std::string summary = fmt::format("{} over {}, in windows of {}", mix_headline(result),
                                          metric::kDuration.figure(metrics), metric::kWindow.figure(metrics));
  return {{.caption = summary},
          phase_table(result),
          repeat_table(metrics),
          sharing_table(result),
          slo_table(metrics),
          event_table(metrics),
          {.caption = describe_promises(metrics)}};
}

}  // namespace stoker::mix
