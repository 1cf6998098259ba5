#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/other_traffic.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/search_metrics.h"

// Why one more fails.
namespace stoker::search {
namespace {

Limit out_of_loads(const SearchEvidence& record, const SearchReport& report) {
  const std::string most = plural(record.ceiling, report.load);
  if (record.ceiling_by == "dataset") {
    return {"dataset", fmt::format("The dataset is too small for more than {}, so the limit may be higher. "
                                   "Generate more files.",
                                   most)};
  }
  if (record.ceiling_by == "slots") {
    return {"slots", fmt::format("The hosts have slots for only {}, so the limit may be higher.", most)};
  }
  return {"flag", fmt::format("No more than {} could be tried, so the limit may be higher. Raise {}.", most,
                              report.ceiling_flag)};
}

/// For loads that are held to a P99. A wait that grows with the load is a queue.
Limit blame_tail(const Probe& lightest, const Probe& failed) {
  if (failed.client_limited) return {"client", "the client: its processors were busy."};
  if (const auto opens = blame_opens(failed)) return {"opens", *opens + "."};
  if (&lightest == &failed || failed.p99_s().value_or(0) < 1.5 * lightest.p99_s().value_or(0))
    return {"latency", "latency: requests take about as long with the lightest load."};
  return blame_throughput(failed, fmt::format("requests queue for storage, which moves {}.",
                                              format_figure(failed.bytes_per_s, Unit::bytes_per_s)));
}

Limit blame_hindrance(const Probe& failed) {
  const Finding* cause = find_finding(failed.findings, Effect::bounds);
  if (cause != nullptr && cause->is(kOtherTraffic))
    return {"other_traffic", "other traffic on the device.", true};
  const bool busy = cause == nullptr || failed.client_limited;
  return {"client",
          busy ? "the client: its processors were busy, or its timers late."
               : "the client: it was kept from running.",
          true};
}

std::string shortfall_of(const SearchReport& report, const Probe& failed, const Json& metrics) {
  if (report.floor != nullptr) {
    const double value = failed.value.value_or(0);
    return fmt::format(
        "{} is {}, under the floor of {:g}{}", report.value,
        format_figure(std::min(value, failed.sustained_au_percent.value_or(value)), report.unit),
        report.floor->number(metrics).value_or(0), report.unit == Unit::percent ? "%" : "");
  }
  const std::optional<double> target = metric::kMaxP99.number(metrics);
  if (!target || failed.p99_s() <= target) return "requests fail or miss their own target";
  return fmt::format("the P99 is {}, over the target of {}", format_figure(failed.p99_s(), Unit::seconds),
                     metric::kMaxP99.figure(metrics));
}

/// Every load passed, and yet the limit may be known.
Limit limit_without_miss(const SearchReport& report, const SearchEvidence& record, const Json& metrics) {
  if (report.limit_without_miss != nullptr) {
    if (const std::optional<Limit> limit = report.limit_without_miss(record, metrics)) return *limit;
  }
  const Probes curve = curve_of(record);
  if (curve.empty() || 2 * record.confirmed > record.ceiling) return out_of_loads(record, report);
  const std::string level =
      fmt::format("More than {} get no more done.", plural(record.confirmed, report.load));
  if (curve.back()->client_limited) return {"client", level + " The limit is the client."};
  const Limit limit = blame_throughput(*curve.back(), "further requests only queue.");
  return {limit.cause, level + " The limit is " + limit.message};
}

}  // namespace

Limit blame_throughput(const Probe& probe, const std::string& detail) {
  // Below this, a request costs most storage more than its bytes do.
  constexpr double kSmallRequest = 48 * kKiB;
  const double bytes = probe.request_bytes.value_or(kSmallRequest);
  if (bytes >= kSmallRequest || bytes <= 0) return {"bandwidth", "bandwidth: " + detail};
  return {"iops",
          fmt::format("IOPS, at {} requests of {} a second: {}",
                      format_number(probe.bytes_per_s.value_or(0) / bytes), format_bytes(bytes), detail)};
}

std::optional<std::string> blame_opens(const Probe& probe) {
  const double share = probe.open_share.value_or(0);
  if (share <= 0.5) return std::nullopt;
  return fmt::format("opens, which take {:.0f}% of a read's time", 100 * share);
}

Limit find_limit(const SearchReport& report, const SearchEvidence& record, const Json& metrics) {
  const Probes curve = curve_of(record);
  const auto found = std::ranges::find_if(
      curve, [&](const Probe* probe) { return probe->load > record.confirmed && !probe->passed; });
  if (found == curve.end()) return limit_without_miss(report, record, metrics);

  const Probe& failed = **found;
  const std::string load = plural(failed.load, report.load);
  if (failed.refusal)
    return {"client", fmt::format("The client cannot run {}: {}", load, *failed.refusal), true};
  Limit limit = has_finding(failed.findings, kMissExplained) ? blame_hindrance(failed)
                : report.blame != nullptr                    ? report.blame(record, metrics, failed)
                                                             : blame_tail(*curve.front(), failed);
  limit.message =
      fmt::format("With {}, {}. The limit is {}", load, shortfall_of(report, failed, metrics), limit.message);
  return limit;
}

}  // namespace stoker::search
