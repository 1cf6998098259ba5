#include "reporting/submission/timeline_csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/text.h"
#include "engine/record/mix_evidence.h"
#include "engine/record/telemetry.h"
#include "engine/record/tree.h"
#include "reporting/catalog/catalog.h"
#include "reporting/metrics/assess.h"
#include "reporting/metrics/mix_score.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/metrics/verdict_word.h"
#include "reporting/text/figures.h"

namespace stoker {
namespace {

constexpr std::string_view kSecondColumns =
    "t_s,interval_s,time,system,workload,model,action,run,stage,host,rank,phase,timed_s,read_bytes_per_s,"
    "write_bytes_per_s,iops,work_per_s,requests,latency_p50_s,latency_p95_s,latency_p99_s,latency_p999_s,"
    "latency_max_s";
constexpr std::string_view kNightColumns =
    "night,started,system,workload,model,action,size,settings,settings_hash,label,verdict,caution,run_dir";

/// A table whose further columns come as its rows need them.
class GrowingTable {
 public:
  explicit GrowingTable(std::string_view first_columns) : table_{.header = split(first_columns, ",")} {}

  bool empty() const { return table_.rows.empty(); }
  void add_row(const Json& first_cells) {
    table_.rows.emplace_back();
    for (const Json& cell : first_cells) table_.rows.back().push_back(printable(exact_text(cell)));
  }
  size_t column(const std::string& name) {
    const auto [place, is_new] = places_.try_emplace(name, table_.header.size());
    if (is_new) table_.header.push_back(printable(name));
    return place->second;
  }
  void set_in_last_row(size_t column, const std::optional<double>& value) {
    if (!value) return;
    table_.rows.back().resize(table_.header.size());
    table_.rows.back()[column] = fmt::format("{:.12g}", *value);
  }
  std::string csv() {
    for (std::vector<std::string>& row : table_.rows) row.resize(table_.header.size());
    return table_.csv();
  }

 private:
  Table table_;
  std::map<std::string, size_t> places_;
};

/// One timeline of a saved run: its own, or that of a workload in a mix.
struct RunStretch {
  const Result& run;
  const Evidence& evidence;
  std::string workload;
  std::string stage;  ///< of a mix: "alone" or "together"
  double start_s = 0;
  Telemetry probes;  ///< timed from its own start
};

/// How much of a stretch lay in timed phases, and the last of those.
struct TimedPart {
  std::string phase;
  double seconds = 0;
};

void add_interval(GrowingTable& table, const RunStretch& stretch, const RankEvidence& rank, double from_s,
                  double length_s, const TimedPart& timed, const Interval& interval) {
  const auto rate = [&](uint64_t count) { return ratio(static_cast<double>(count), length_s); };
  const bool lacks_counts = interval.transfers == 0 && interval.read_bytes + interval.write_bytes > 0;
  const bool lacks_series = rank.series.intervals.empty();
  const Json latency = latency_summary(interval.latency);
  const RunIdentity& run = stretch.run.run;
  table.add_row(Json::array({stretch.start_s + from_s + length_s,
                             length_s,
                             rank.origin > 0 ? iso_time(rank.origin + from_s + length_s) : "",
                             run.system,
                             stretch.workload,
                             stretch.evidence.run.model,
                             run.action,
                             folder_stamp(run.started),
                             stretch.stage,
                             rank.host.name,
                             rank.rank,
                             timed.phase,
                             timed.seconds,
                             rate(interval.read_bytes),
                             rate(interval.write_bytes),
                             lacks_counts ? std::nullopt : rate(interval.transfers),
                             lacks_series ? std::nullopt : rate(interval.work),
                             lacks_series ? Json() : latency["count"],
                             latency["p50"],
                             latency["p95"],
                             latency["p99"],
                             latency["p999"],
                             latency["max"]}));
}

/// `next` keeps the place, as the stretches come in order.
TimedPart timed_part(const std::vector<Phase>& phases, size_t& next, double from_s, double to_s) {
  while (next < phases.size() && phases[next].start_s + phases[next].duration_s <= from_s) ++next;
  TimedPart timed;
  for (size_t i = next; i < phases.size() && phases[i].start_s < to_s; ++i) {
    const Phase& phase = phases[i];
    timed.phase = phase.name;
    timed.seconds += std::min(to_s, phase.start_s + phase.duration_s) - std::max(from_s, phase.start_s);
  }
  timed.seconds = std::round(timed.seconds * 1e3) / 1e3;
  return timed;
}

void add_rank_rows(GrowingTable& table, const RunStretch& stretch, const RankEvidence& rank) {
  if (rank.series.intervals.empty()) {
    // The first release kept only the phases of a search.
    for (const Phase& phase : rank.phases) {
      add_interval(table, stretch, rank, phase.start_s, phase.duration_s, {phase.name, phase.duration_s},
                   {.read_bytes = phase.read_bytes, .write_bytes = phase.write_bytes});
    }
    return;
  }
  Series series;
  series.merge(rank.series);
  // A run may end in a stall, in which nothing is counted.
  if (const double end_s =
          rank.phases.empty() ? 0 : rank.phases.back().start_s + rank.phases.back().duration_s;
      end_s > 1 && end_s < 1e9) {
    series.add(static_cast<int64_t>(end_s - 0.5), {});
  }
  Telemetry gauges{.interval_s = series.interval_s, .series = {}};
  gauges.append(telemetry_of(rank), 0);
  gauges.append(stretch.probes, 0);
  std::vector<size_t> columns;
  columns.reserve(gauges.series.size());
  for (const GaugeSeries& one : gauges.series)
    columns.push_back(
        table.column(std::string(about(one.gauge).key) + (one.subject.empty() ? "" : ":" + one.subject)));
  size_t next_phase = 0;
  const auto length_s = static_cast<double>(series.interval_s);
  for (size_t i = 0; i < series.intervals.size(); ++i) {
    const double from_s = static_cast<double>(i) * length_s;
    add_interval(table, stretch, rank, from_s, length_s,
                 timed_part(rank.phases, next_phase, from_s, from_s + length_s), series.intervals[i]);
    const size_t index = i * series.interval_s / gauges.interval_s;
    for (size_t k = 0; k < columns.size(); ++k) {
      if (index < gauges.series[k].values.size())
        table.set_in_last_row(columns[k], gauges.series[k].values[index]);
    }
  }
}

void add_run_rows(GrowingTable& table, const Result& run, const Evidence& evidence) {
  const auto add = [&table](const RunStretch& stretch) {
    for (const RankEvidence& rank : stretch.evidence.ranks) add_rank_rows(table, stretch, rank);
  };
  if (run.run.workload != mix::kWorkloadName)
    return add({run, evidence, run.run.workload, "", 0, probes_of(evidence)});
  for (const mix::MemberRecord& member : mix::record_of(evidence).members) {
    if (member.alone) add({run, *member.alone, member.name, "alone", 0, {}});
    if (!member.together) continue;
    Telemetry probes;
    probes.append(probes_of(evidence), -member.start_s);
    add({run, *member.together, member.name, "together", member.start_s, probes});
  }
}

}  // namespace

std::string csv_by_second(const std::vector<Result>& runs) {
  GrowingTable table(kSecondColumns);
  for (const GaugeInfo& info : all_gauges()) {
    if (info.gauge != Gauge::probe) table.column(std::string(info.key));
  }
  for (const Result& run : runs) {
    try {
      add_run_rows(table, run, load_evidence(run.run_dir.value_or("")));
    } catch (const Refusal& refusal) {
      log::warn(fmt::format("a run is left out: {}", refusal.what()));
    }
  }
  if (table.empty()) {
    throw Refusal("none of these runs has a record of its seconds.",
                  "Name a run of Stoker's that did I/O, and whose evidence.json was not pruned.");
  }
  return table.csv();
}

std::string csv_by_night(const std::vector<Result>& runs) {
  GrowingTable table(kNightColumns);
  for (const Result& result : runs) {
    const RunIdentity& run = result.run;
    if (run.action == Action::datagen || run.action == Action::datasize || is_warm_up(result)) continue;
    const std::string started = run.started > 0 ? iso_time(run.started) : "";
    const Finding* const caution = worst_finding(result);
    table.add_row(Json::array({started.substr(0, started.find('T')), started, run.system, run.workload,
                               run.model, run.action, is_reduced(result) ? size_label(result) : "full",
                               settings_label(result), result.settings_hash, run.label, result.verdict,
                               caution != nullptr ? caution->id : "", result.run_dir}));
    if (result.verdict == Verdict::error) continue;
    for (const Metric& metric : tracked_metrics(result)) {
      if (!can_be_shown(metric)) continue;
      table.set_in_last_row(
          table.column(is_projected(metric) ? fmt::format("{}, {}", metric.key, kProjected) : metric.key),
          shown_value(metric, metric.number(result.metrics)));
    }
  }
  return table.csv();
}

bool is_timeline_header(std::string_view header) {
  return header.starts_with(kSecondColumns) || header.starts_with(kNightColumns);
}

}  // namespace stoker
