#include "reporting/metrics/slo.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/quantity.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker::mix {
namespace {

using Measure = Slo::Measure;

struct MetricName {
  const char* name;
  Measure metric;
  Dimension dimension;
  bool is_floor;
};
constexpr MetricName kMetricNames[] = {
    {"p99", Measure::latency, Dimension::latency, false},
    {"p99/p50", Measure::latency_ratio, Dimension::plain, false},
    {"bandwidth", Measure::bandwidth, Dimension::bytes_per_s, true},
    {"read_bandwidth", Measure::read_bandwidth, Dimension::bytes_per_s, true},
    {"write_bandwidth", Measure::write_bandwidth, Dimension::bytes_per_s, true},
    {"rate", Measure::rate, Dimension::per_second, true},
    {"qps", Measure::rate, Dimension::per_second, true},
    {"iops", Measure::rate, Dimension::per_second, true},
    {"au", Measure::au, Dimension::percent, true},
    {"wait", Measure::wait, Dimension::percent, false},
    {"stall", Measure::stall, Dimension::seconds, false},
    {"errors", Measure::errors, Dimension::plain, false},
    {"recovery", Measure::recovery, Dimension::seconds, false}};

/// "p99" is 0.99, "p99.9" and "p999" are 0.999, and "max" is 1.
std::optional<double> read_percentile(std::string name) {
  if (name == "max" || name == "p100") return 1;
  if (!name.starts_with('p') || name.find_first_not_of("0123456789.", 1) != std::string::npos) return {};
  if (name.starts_with("p999") && name.find('.') == std::string::npos) name.insert(3, ".");
  const std::optional<double> percent = parse_number(name.substr(1));
  // "p0.99" would be the fastest hundredth, which nobody means.
  return percent && *percent >= 1 && *percent < 100 ? std::optional(*percent / 100) : std::nullopt;
}

const MetricName& read_metric(const Value& line, const std::string& name, Slo& slo) {
  const size_t slash = name.find('/');
  const auto share = read_percentile(name.substr(0, slash));
  const auto divisor = slash == std::string::npos ? 1 : read_percentile(name.substr(slash + 1));
  if (share && divisor) {
    slo.share = *share;
    slo.divisor_share = *divisor;
    return kMetricNames[slash == std::string::npos ? 0 : 1];
  }
  std::vector<std::string> known = {"max"};
  for (const MetricName& metric : kMetricNames) {
    if (same_name(metric.name, name)) return metric;
    known.emplace_back(metric.name);
  }
  line.refuse(fmt::format("has the unknown metric '{}'.", printable(name.substr(0, 80))),
              fmt::format("Use any percentile, or one of {}.", join(known, ", ")));
}

/// With the signs and spaces of a pasted document made plain.
std::string plain_slo_text(const Value& line) {
  std::string text = normalize_text(line.text());
  for (const auto& [fancy, plain] : {std::pair("≤", "<="), {"≥", ">="}, {"÷", "/"}}) {
    text = replace_all(text, fancy, plain);
  }
  return join(split(text, " \t\n"), " ");
}

void check_meaning(const Value& line, const Slo& slo, const std::string& workload) {
  const MixReport& report = mix_report_of(workload);
  const bool of_accelerators = slo.metric == Measure::au || slo.metric == Measure::wait;
  if (of_accelerators && report.accelerator_time == nullptr)
    line.refuse(fmt::format("means nothing to {}, which has no accelerators.", workload),
                "Move it to a workload that has them.");
  if (slo.metric == Measure::rate && report.work == nullptr) {
    line.refuse(fmt::format("means nothing to {}, which counts no work but bytes.", workload),
                "Use bandwidth.");
  }
  if (of_accelerators && slo.limit > 100) line.refuse("is over 100%.", "Lower it.");
  constexpr double kShortestListedStallS = 0.25;
  if (slo.metric == Measure::stall && slo.limit < kShortestListedStallS)
    line.refuse("is under 250 ms, the shortest stall that is recorded.", "Raise it, or limit `max` instead.");
  if (!slo.is_floor && !slo.admits(0)) line.refuse("can never be met.", "Raise the limit, or write <=.");
}

}  // namespace

Slo read_slo(const Value& line, const std::string& workload) {
  constexpr const char* kExamples =
      "Write such as `p99 < 2ms`, `bandwidth >= 10 GB/s` or `au >= 90% during healthy`.";
  if (line.kind() != Value::Kind::scalar) line.refuse("must be one line of text.", kExamples);
  Slo slo = {.text = plain_slo_text(line)};
  constexpr std::string_view kScope = " during ";
  const size_t scope = lower(slo.text).find(kScope);
  if (scope != std::string::npos) slo.phases = split(lower(slo.text.substr(scope + kScope.size())), ", ");
  std::erase(slo.phases, "and");
  const std::string claim = slo.text.substr(0, scope);
  const size_t sign = claim.find_first_of("<>");
  if (sign == std::string::npos || (scope != std::string::npos && slo.phases.empty()))
    line.refuse(fmt::format("cannot be read: '{}'.", printable(slo.text.substr(0, 80))), kExamples);

  const MetricName& metric = read_metric(line, replace_all(lower(claim.substr(0, sign)), " ", ""), slo);
  slo.metric = metric.metric;
  slo.is_floor = metric.is_floor;
  if (slo.is_floor != (claim[sign] == '>')) {
    line.refuse("is met by doing worse.",
                fmt::format("Write {} instead.", slo.is_floor ? ">= or >" : "<= or <"));
  }
  slo.allows_equal = claim.compare(sign + 1, 1, "=") == 0;
  const ParsedQuantity limit =
      parse_quantity(claim.substr(sign + (slo.allows_equal ? 2 : 1)), metric.dimension);
  if (!limit.value) line.refuse("cannot be read: " + limit.problem, limit.fix);
  slo.limit = *limit.value;
  check_meaning(line, slo, workload);
  return slo;
}

Unit Slo::unit() const {
  switch (std::ranges::find(kMetricNames, metric, &MetricName::metric)->dimension) {
    case Dimension::seconds:
    case Dimension::latency:
      return Unit::seconds;
    case Dimension::bytes_per_s:
      return Unit::bytes_per_s;
    case Dimension::percent:
      return Unit::percent;
    case Dimension::per_second:
      return Unit::per_second;
    default:
      return Unit::count;
  }
}

std::optional<double> Slo::figure_of(const Figures& figures) const {
  switch (metric) {
    case Measure::latency:
      return figures.latency_s(share);
    case Measure::latency_ratio:
      return ratio(figures.latency_s(share).value_or(0), figures.latency_s(divisor_share).value_or(0));
    case Measure::bandwidth:
      return figures.bytes_per_s();
    case Measure::read_bandwidth:
      return figures.per_second(figures.seen.read_bytes);
    case Measure::write_bandwidth:
      return figures.per_second(figures.seen.write_bytes);
    case Measure::rate:
      return figures.per_second(figures.seen.work);
    case Measure::au:
      return figures.au_percent();
    case Measure::wait:
      return figures.au_percent() ? std::optional(100 - figures.au_percent().value_or(0)) : std::nullopt;
    case Measure::stall:
      return figures.active_s > 0 ? std::optional(figures.longest_stall_s) : std::nullopt;
    case Measure::errors:
      return figures.active_s > 0 ? std::optional(static_cast<double>(figures.errors)) : std::nullopt;
    case Measure::recovery:
      break;
  }
  return std::nullopt;
}

bool Slo::admits(double figure) const {
  return figure == limit ? allows_equal : is_floor == (figure > limit);
}

std::optional<bool> Slo::is_met_by(const Figures& figures) const {
  if (figures.broken) return false;
  const std::optional<double> figure = figure_of(figures);
  return figure ? std::optional(admits(*figure)) : std::nullopt;
}

bool Slo::holds_in(const std::string& phase) const {
  return phases.empty() ||
         std::ranges::any_of(phases, [&](const std::string& own) { return same_name(own, phase); });
}

std::string Slo::format(std::optional<double> figure) const {
  if (!figure) return "-";
  if (metric == Measure::stall && *figure == 0) return "none";
  const bool decimal = unit() == Unit::bytes_per_s && lower(text).find("ib") == std::string::npos;
  return decimal ? format_decimal_rate(*figure) : format_figure(figure, unit());
}

}  // namespace stoker::mix
