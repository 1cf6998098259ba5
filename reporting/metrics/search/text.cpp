#include "engine/base/text.h"

#include <fmt/core.h>

#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/load_curve.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/search.h"
#include "reporting/metrics/search_metrics.h"
#include "reporting/text/table.h"

namespace stoker::search {
namespace {

std::string most_held(const Result& result) {
  const SearchReport& report = search_report_of(result);
  return report.answer != nullptr ? report.answer(result) : loads_within_target(result, metric::kMaxLoad);
}

/// Nothing unless the prefetch of a short epoch flattered AU.
std::optional<std::string> sustained_remark(std::optional<double> au, std::optional<double> sustained) {
  if (!sustained || !au || *sustained + 1 >= *au) return std::nullopt;
  return fmt::format("could keep up {}", format_figure(sustained, Unit::percent));
}

std::string point_remarks(const Json& entry) {
  std::vector<std::string> remarks = {point::kPassed.in(entry) == true ? "passes" : "fails"};
  if (point::kConfirming.in(entry) == true) remarks[0] += " the confirming run";
  if (const auto remark = sustained_remark(point::kValue.number(entry), point::kSustained.number(entry)))
    remarks.push_back(*remark);
  if (point::kKnee.in(entry) == true) remarks.emplace_back("knee");
  return join(remarks, "; ");
}

Table curve_table(const Result& result) {
  const SearchReport& report = search_report_of(result);
  Table table{
      .header = {plural_of(report.load), report.value, "storage", fmt::format("{} P99", report.latency), ""}};
  for (const Json& entry : metric::kCurve.in(result.metrics)) {
    table.add({point::kLoad.figure(entry), format_figure(point::kValue.number(entry), report.unit),
               point::kRate.figure(entry), point::kP99.figure(entry), point_remarks(entry)});
  }
  // Work a second grows as its objects shrink.
  if (report.unit == Unit::per_second && is_reduced(result)) {
    table.header.erase(table.header.begin() + 1);
    for (auto& row : table.rows) row.erase(row.begin() + 1);
  }
  return table;
}

}  // namespace

std::string at_least(const Result& result, const FindingKind& kind) {
  return has_finding(result.findings, kind) || find_finding(result.findings, Effect::bounds) != nullptr
             ? "at least "
             : "";
}

std::string within_target(const Result& result) {
  return "within a P99 of " + metric::kMaxP99.figure(result.metrics);
}

std::string loads_within_target(const Result& result, const Metric& most) {
  return at_least(result, kLimitNotReached) +
         plural(most.count(result.metrics), search_report_of(result).load) +
         (metric::kMaxP99.number(result.metrics) ? " " + within_target(result) : "");
}

std::string describe_probe(const SearchReport& report, const Probe& probe) {
  const std::string load = plural(probe.load, report.load);
  if (load_curve::is_offer(probe)) return load_curve::describe_offer(probe);
  if (probe.refusal) return fmt::format("{} cannot start: {}", load, *probe.refusal);
  if (!probe.tries_load() && report.describe_step != nullptr) return report.describe_step(probe);
  const auto remark = sustained_remark(probe.value, probe.sustained_au_percent);
  return fmt::format("{}{}: {} {}{}, P99 {}: {}", probe.kind == kConfirm ? "confirming " : "", load,
                     report.value, format_figure(probe.value, report.unit),
                     remark ? " (" + *remark + ")" : "", format_figure(probe.p99_s(), Unit::seconds),
                     probe.passed ? "passes" : "fails");
}

Tables describe_search(const Result& result) {
  const SearchReport& report = search_report_of(result);
  Table table;
  table.add({"Most", most_held(result)});
  if (report.add_details != nullptr) report.add_details(result, table);
  if (const uint64_t knee = metric::kKnee.count(result.metrics); knee > 0)
    table.add({"Knee", "latency bends upward after " + plural(knee, report.load)});
  return {table, curve_table(result), load_curve::table_of(result)};
}

std::string search_headline(const Result& result) {
  const SearchReport& report = search_report_of(result);
  std::string text = most_held(result);
  // If no load could be tried, the answer itself says why.
  const Json& curve = metric::kCurve.in(result.metrics);
  if (has_finding(result.findings, kLimitFound) && curve != Json::array())
    text += fmt::format(" ({})", printable(metric::kLimitedBy.text(result.metrics)));
  const std::string aside = report.aside != nullptr ? report.aside(result) : "";
  return aside.empty() ? text : text + ", " + aside;
}

}  // namespace stoker::search
