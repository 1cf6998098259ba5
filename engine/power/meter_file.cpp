#include "engine/power/meter_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/base/units.h"
#include "engine/power/meter_columns.h"
#include "engine/power/spans.h"

namespace stoker::power {
namespace {

constexpr uint64_t kLargestLog = 256 * kMiB;

/// Applies `where=COLUMN=VALUE`, for logs with a row for each sensor.
void keep_wanted_rows(MeterTable& table, const Value& where) {
  if (!where) return;
  const std::string condition = where.text();
  const size_t equals = condition.find('=');
  if (equals == std::string::npos) where.refuse("needs a column and a value.", "Write where=COLUMN=VALUE.");
  const size_t column = find_column(table, condition.substr(0, equals), where);
  std::vector<Stamp> stamps;
  std::vector<std::vector<std::string>> rows;
  for (size_t i = 0; i < table.rows.size(); ++i) {
    if (!same_name(table.rows[i][column], trim(condition.substr(equals + 1)))) continue;
    stamps.push_back(table.stamps[i]);
    rows.push_back(std::move(table.rows[i]));
  }
  if (rows.empty()) where.refuse("matches no row.", "Check the value against the file.");
  table.stamps = std::move(stamps);
  table.rows = std::move(rows);
}

std::vector<std::optional<double>> total_watts(const MeterTable& table, const Source& source) {
  std::vector<std::optional<double>> total(table.rows.size(), 0.0);
  for (const size_t column : power_columns(table, source.settings, source.target)) {
    const auto watts = column_watts(table, column, source.settings, source.target);
    for (size_t i = 0; i < total.size(); ++i) {
      total[i] = total[i] && watts[i] ? std::optional(*total[i] + *watts[i]) : std::nullopt;
    }
  }
  return total;
}

/// One reading for each moment, in order. Rows that share a moment are sensors to add or samples to average.
std::vector<Reading> readings_by_time(const MeterTable& table, const std::vector<double>& times,
                                      const std::vector<std::optional<double>>& watts, const Source& source) {
  const Value setting = source.settings["repeats"];
  const std::string repeats = setting ? setting.one_of({"sum", "mean"}) : "";
  std::vector<size_t> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return times[a] < times[b]; });
  std::vector<Reading> readings;
  std::vector<size_t> counts;
  for (size_t at = 0; at < order.size();) {
    const size_t first = order[at];
    double sum = 0;
    size_t count = 0;
    for (; at < order.size() && times[order[at]] == times[first]; ++at) {
      const size_t row = order[at];
      if (repeats.empty() && table.rows[row] != table.rows[first]) {
        throw Refusal(
            fmt::format("{}:{}: this row has the same time as line {}: are they two sensors, or two samples?",
                        source.target, table.stamps[row].line, table.stamps[first].line),
            "After the file's name add ,repeats=sum or ,repeats=mean, or pick rows with "
            ",where=COLUMN=VALUE.");
      }
      sum += watts[row].value_or(0);
      count += watts[row] ? 1 : 0;
    }
    // Meters log 0 when they have no reading, and running storage never draws nothing.
    const double divisor = repeats == "sum" ? 1 : static_cast<double>(count);
    readings.push_back({times[first], sum > 0 ? std::optional(sum / divisor) : std::nullopt});
    counts.push_back(count);
  }
  const size_t sensors = *std::max_element(counts.begin(), counts.end());
  for (size_t i = 0; i < readings.size(); ++i) {
    if (repeats == "sum" && counts[i] < sensors) readings[i].watts.reset();
  }
  return readings;
}

double clock_offset_s(const Value& offset) {
  const std::string text = offset.text_or("0");
  const bool has_sign = text.starts_with('-') || text.starts_with('+');
  return (text.starts_with('-') ? -1 : 1) *
         Value::scalar(offset.name(), text.substr(has_sign ? 1 : 0)).seconds();
}

PowerTrace trace_of_table(MeterTable table, const Source& source) {
  if (table.rows.empty()) {
    throw Refusal(
        fmt::format("{}:1: no line holds a date, a time of day and a number.", source.target),
        "Export the meter's log as CSV with lines such as '2026-07-21 09:13:09,412.5' under 'time,watts'. "
        "Seconds since 1970 also work.");
  }
  keep_wanted_rows(table, source.settings["where"]);
  for (Stamp& stamp : table.stamps) {
    if (table.is_labelled && stamp.order == Stamp::Order::unknown) stamp.order = Stamp::Order::month_first;
  }
  const std::vector<std::string> words =
      split(lower(table.names[table.date_column] + " " + table.names[table.clock_column]), " _()[]");
  const bool says_utc = std::any_of(words.begin(), words.end(),
                                    [](const auto& word) { return word == "utc" || word == "gmt"; });
  std::vector<double> times = resolve_stamps(table.stamps, source.settings, says_utc, source.target);
  const double offset = clock_offset_s(source.settings["offset"]);
  for (double& time : times) time += offset;
  const std::vector<Reading> readings = readings_by_time(table, times, total_watts(table, source), source);
  const double interval = source.settings["interval"] ? source.interval_s() : usual_interval(readings);
  return {.source = source.text,
          .kind = source.kind,
          .scope = source.scope,
          .interval_s = interval,
          .spans = hold_readings(readings, interval)};
}

/// Without a last line that is still being written, where 41 may be the start of 412.
std::string settled_text(const Source& source) {
  const std::string text = normalize_text(read_file(source.target, kLargestLog));
  return text.substr(0, text.rfind('\n') + 1);
}

}  // namespace

PowerTrace parse_meter_log(std::string_view bytes, const Source& source) {
  return trace_of_table(read_meter_table(normalize_text(bytes), source.target), source);
}

PowerTrace read_meter_file(const Source& source) {
  return parse_meter_log(read_file(source.target, kLargestLog), source);
}

PowerTrace read_growing_meter_file(const Source& source) {
  return parse_meter_log(settled_text(source), source);
}

void check_meter_file(const Source& source) {
  constexpr int kLongestPreamble = 10;
  const std::string text = settled_text(source);
  MeterTable table = read_meter_table(text, source.target);
  if (table.rows.empty() && std::count(text.begin(), text.end(), '\n') <= kLongestPreamble) return;
  trace_of_table(std::move(table), source);
}

PowerTrace clip_trace(const PowerTrace& log, double from_unix_s, double to_unix_s) {
  PowerTrace part{.source = log.source,
                  .kind = log.kind,
                  .scope = log.scope,
                  .origin = from_unix_s,
                  .interval_s = log.interval_s};
  auto span = std::partition_point(log.spans.begin(), log.spans.end(),
                                   [&](const PowerSpan& earlier) { return earlier.end_s <= from_unix_s; });
  for (; span != log.spans.end() && span->start_s < to_unix_s; ++span) {
    part.spans.push_back(
        {span->start_s - from_unix_s, span->end_s - from_unix_s, span->watts, span->peak_watts});
  }
  thin_spans(part.spans);
  const auto moment = [](double unix_s) { return iso_time(unix_s).substr(0, 19) + "Z"; };
  if (log.spans.empty()) {
    part.problem = "it has fewer than two readings, or none above 0 W.";
  } else if (part.spans.empty()) {
    part.problem = fmt::format(
        "its readings go from {} to {}, and the run began at {}. If the meter keeps another "
        "time, add ,tz=ZONE or ,offset=SECONDS.",
        moment(log.spans.front().start_s), moment(log.spans.back().end_s), moment(from_unix_s));
  }
  return part;
}

}  // namespace stoker::power
