#include "engine/record/telemetry.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "engine/record/evidence.h"

namespace stoker {
namespace {

using Shown = GaugeUnit;

constexpr auto kGauges = std::to_array<GaugeInfo>({
    {Gauge::device_read_bytes, "device_read_bytes_per_s", "Device reads", Shown::bytes_per_s, {}},
    {Gauge::device_write_bytes, "device_write_bytes_per_s", "Device writes", Shown::bytes_per_s, {}},
    {Gauge::device_iops, "device_iops", "Device requests", Shown::per_s, {}},
    {Gauge::device_queue, "device_queue", "Device queue", Shown::number, {}},
    {Gauge::device_busy, "device_busy", "Device busy", Shown::share, {}},
    {Gauge::device_service_time, "device_service_s", "Device service time", Shown::seconds,
     Gauge::device_iops},
    {Gauge::device_request_bytes, "device_request_bytes", "Device request size", Shown::bytes,
     Gauge::device_iops},
    {Gauge::device_flush_time, "device_flush_s", "Device flush time", Shown::seconds, {}},
    {Gauge::other_read_bytes, "other_read_bytes_per_s", "Reads by others", Shown::bytes_per_s, {}},
    {Gauge::other_write_bytes, "other_write_bytes_per_s", "Writes by others", Shown::bytes_per_s, {}},
    {Gauge::nfs_requests, "nfs_requests_per_s", "NFS requests", Shown::per_s, {}},
    {Gauge::nfs_round_trip, "nfs_round_trip_s", "NFS round trip", Shown::seconds, Gauge::nfs_requests},
    {Gauge::nfs_queue_time, "nfs_queue_s", "NFS wait in the client", Shown::seconds, Gauge::nfs_requests},
    {Gauge::nfs_retransmits, "nfs_retransmits_per_s", "NFS retransmits", Shown::per_s, {}},
    {Gauge::network_errors, "network_errors_per_s", "Network errors", Shown::per_s, {}},
    {Gauge::tcp_retransmits, "tcp_retransmits_per_s", "TCP retransmits", Shown::per_s, {}},
    {Gauge::cpu_busy, "cpu_busy", "Client CPU busy", Shown::share, {}},
    {Gauge::cpu_steal, "cpu_steal", "Client CPU stolen", Shown::share, {}},
    {Gauge::cpu_own, "cpu_own_cores", "Cores that Stoker used", Shown::number, {}},
    {Gauge::cpu_pressure, "cpu_pressure", "CPU pressure", Shown::share, {}},
    {Gauge::io_pressure, "io_pressure", "I/O pressure", Shown::share, {}},
    {Gauge::memory_pressure, "memory_pressure", "Memory pressure", Shown::share, {}},
    {Gauge::drive_temperature, "drive_celsius", "Drive temperature", Shown::celsius, {}},
    {Gauge::probe, "probe", "Probe", Shown::number, {}},
});
static_assert([] {
  for (size_t i = 0; i < kGauges.size(); ++i) {
    if (static_cast<size_t>(kGauges[i].gauge) != i) return false;
  }
  return kGauges.back().gauge == Gauge::probe;
}());

/// Nothing for a key that a later version wrote.
std::optional<Gauge> gauge_in(const Json& json) {
  const auto* const found = std::ranges::find(kGauges, lookup_text(json, "gauge"), &GaugeInfo::key);
  return found == kGauges.end() ? std::nullopt : std::optional(found->gauge);
}

void blend_into(GaugeSeries& series, size_t index, double value, float weight) {
  series.values.resize(std::max(series.values.size(), index + 1));
  series.weights.resize(series.values.size(), 1);
  const float before = series.values[index] ? series.weights[index] : 0;
  series.weights[index] = before + weight;
  const double mean = series.values[index].value_or(value);
  series.values[index] = mean + (value - mean) * weight / (before + weight);
}

void halve(GaugeSeries& series) {
  GaugeSeries halved{series.gauge, series.subject, {}, {}};
  series.weights.resize(series.values.size(), 1);
  for (size_t i = 0; i < series.values.size(); ++i) {
    if (const std::optional<double> value = series.values[i])
      blend_into(halved, i / 2, *value, series.weights[i]);
  }
  series = std::move(halved);
}

/// More digits would only make the file longer. A probe may be a counter, so it keeps them all.
Json saved_value(Gauge gauge, const std::optional<double>& value) {
  if (!value || gauge == Gauge::probe) return value;
  if (*value >= 1e4 || *value == 0) return std::llround(*value);
  return std::strtod(fmt::format("{:.4g}", *value).c_str(), nullptr);
}

}  // namespace

std::span<const GaugeInfo> all_gauges() { return kGauges; }
const GaugeInfo& about(Gauge gauge) { return kGauges.at(static_cast<size_t>(gauge)); }

void Telemetry::add(int64_t second, const std::vector<GaugeReading>& readings) {
  if (second < 0) return;
  for (; static_cast<size_t>(second / interval_s) >= kMostIntervals; interval_s *= 2)
    std::ranges::for_each(series, halve);
  for (const GaugeReading& reading : readings) {
    const auto is = [&reading](Gauge gauge) {
      return
          [&reading, gauge](const auto& one) { return one.gauge == gauge && one.subject == reading.subject; };
    };
    auto kept = std::ranges::find_if(series, is(reading.gauge));
    if (!std::isfinite(reading.value) || (kept == series.end() && series.size() == kMostSeries)) continue;
    if (kept == series.end()) kept = series.insert(kept, {reading.gauge, reading.subject, {}, {}});
    const std::optional<Gauge> counter = about(reading.gauge).weight;
    const auto count = counter ? std::ranges::find_if(readings, is(*counter)) : readings.end();
    blend_into(*kept, second / interval_s, reading.value,
               count != readings.end() && count->value > 0 ? static_cast<float>(count->value) : 1);
  }
}

void Telemetry::append(const Telemetry& other, double shift_s) {
  if (interval_s < other.interval_s) add(other.interval_s * static_cast<int64_t>(kMostIntervals) - 1, {});
  size_t length = 0;
  for (const GaugeSeries& one : other.series) {
    length = std::max(length, one.values.size());
    if (find(one.gauge, one.subject) == nullptr && series.size() < kMostSeries)
      series.push_back({one.gauge, one.subject, {}, {}});
  }
  for (size_t i = 0; i < length; ++i) {
    std::vector<GaugeReading> readings;
    for (const GaugeSeries& one : other.series) {
      const std::optional<double> value = i < one.values.size() ? one.values[i] : std::nullopt;
      if (value) readings.push_back({one.gauge, one.subject, *value});
    }
    const int64_t start = static_cast<int64_t>(i) * other.interval_s + std::llround(shift_s);
    for (int64_t second = start; second < start + other.interval_s; second += interval_s)
      add(second, readings);
  }
}

const GaugeSeries* Telemetry::find(Gauge gauge, std::string_view subject) const {
  const auto found = std::ranges::find_if(
      series, [&](const GaugeSeries& one) { return one.gauge == gauge && one.subject == subject; });
  return found == series.end() ? nullptr : &*found;
}

std::optional<double> Telemetry::mean(Gauge gauge, std::string_view subject, double from_s,
                                      double to_s) const {
  const GaugeSeries* const wanted = find(gauge, subject);
  const std::optional<Gauge> counter = about(gauge).weight;
  const GaugeSeries* const counts = counter ? find(*counter, subject) : nullptr;
  double sum = 0;
  double weights = 0;
  for (size_t i = 0; wanted != nullptr && i < wanted->values.size(); ++i) {
    const double start_s = static_cast<double>(i) * static_cast<double>(interval_s);
    const std::optional<double> value = wanted->values[i];
    if (!value || start_s < from_s || start_s >= to_s) continue;
    const double weight = counts != nullptr && i < counts->values.size() ? counts->values[i].value_or(0) : 1;
    sum += *value * weight;
    weights += weight;
  }
  return ratio(sum, weights);
}

void to_json(Json& json, const GaugeReading& value) {
  json = {{"gauge", about(value.gauge).key},
          {"subject", value.subject},
          {"value", saved_value(value.gauge, value.value)}};
}

void from_json(const Json& json, GaugeReading& value) {
  value = {gauge_in(json).value_or(Gauge::probe), lookup_text(json, "subject"),
           lookup_number(json, "value").value_or(NAN)};
}

void to_json(Json& json, const Telemetry& value) {
  json = {{"format_version", value.format_version}, {"interval_s", value.interval_s}};
  Json& list = json["series"] = Json::array();
  for (const GaugeSeries& series : value.series) {
    Json values = Json::array();
    for (const std::optional<double>& one : series.values) values.push_back(saved_value(series.gauge, one));
    list.push_back(
        {{"gauge", about(series.gauge).key}, {"subject", series.subject}, {"values", std::move(values)}});
  }
}

void from_json(const Json& json, Telemetry& value) {
  const double interval_s = std::clamp(lookup_number(json, "interval_s").value_or(1), 1.0, 1e9);
  value = {.interval_s = static_cast<int64_t>(interval_s), .series = {}};
  for (const Json& saved : lookup(json, "series")) {
    const std::optional<Gauge> gauge = gauge_in(saved);
    if (!gauge) continue;
    GaugeSeries& series =
        value.series.emplace_back(GaugeSeries{*gauge, lookup_text(saved, "subject"), {}, {}});
    for (const Json& one : lookup(saved, "values"))
      series.values.push_back(one.is_number() ? std::optional(one.get<double>()) : std::nullopt);
  }
}

Telemetry telemetry_of(const RankEvidence& rank) { return rank.telemetry.get<Telemetry>(); }
Telemetry probes_of(const Evidence& evidence) { return evidence.probes.get<Telemetry>(); }

}  // namespace stoker
