#include "reporting/submission/envelope.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/units.h"
#include "reporting/catalog/submission_spec.h"
#include "reporting/judge/flaw.h"
#include "reporting/metrics/load_curve.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/search.h"

namespace stoker {
namespace {

struct Peak {
  const PeakFigure* figure;
  double value = 0;
  const Result* run = nullptr;
};

struct Envelope {
  std::vector<Peak> peaks;
  std::vector<std::pair<const Result*, load_curve::Curve>> curves;
};

void raise_peaks(std::vector<Peak>& peaks, const Result& run) {
  for (const PeakFigure& figure : submission_of(run.run.workload).peak_figures) {
    const auto known = std::ranges::find(peaks, &figure, &Peak::figure);
    Peak& peak = known == peaks.end() ? peaks.emplace_back(Peak{&figure}) : *known;
    if (const double value = figure.value(run).value_or(0); value > peak.value) peak = {&figure, value, &run};
  }
}

/// By system, from the newest run of each configuration.
std::map<std::string, Envelope> envelopes_of(const Report& report) {
  std::map<std::string, Envelope> envelopes;
  for (const std::vector<const Result*>& loops : newest_loops(report.runs())) {
    const Result& run = *worst_run(loops);
    const Flaw flaw = flaw_of(run);
    if (!is_measurement(run) || (flaw != Flaw::none && flaw != Flaw::client_limited)) continue;
    Envelope& envelope = envelopes[run.run.system];
    raise_peaks(envelope.peaks, run);
    if (auto curve = load_curve::curve_in(run)) envelope.curves.emplace_back(&run, std::move(*curve));
  }
  for (auto& [system, envelope] : envelopes)
    std::erase_if(envelope.peaks, [](const Peak& peak) { return peak.run == nullptr; });
  std::erase_if(envelopes,
                [&](const auto& entry) { return entry.second.curves.empty() || report.runs().size() == 1; });
  return envelopes;
}

std::string envelope_load(const Result& run) { return qualified_title(run, workload_title); }

std::string bound_mark(const Result& run) {
  return search::at_least(run, kLimitNotReached).empty() ? "" : "≥ ";
}

Table curves_summary(const Envelope& envelope) {
  Table table{
      .header = {"Load", "Most", "Knee", "P50 at 10%", "P99 at 10%", "P50 at 70%", "P99 at 70%", "Status"}};
  for (const auto& [run, curve] : envelope.curves) {
    const auto rate = [&unit = curve.unit](std::optional<double> per_s) {
      return per_s ? format_number(*per_s) + " " + unit : "-";
    };
    std::vector<std::string> cells = {envelope_load(*run), bound_mark(*run) + rate(curve.rate_at(100)),
                                      rate(curve.knee_per_s)};
    for (const double percent : {10, 70}) {
      for (const Percentile percentile : {Percentile::p50, Percentile::p99}) {
        const auto latency = curve.latency_at(curve.rate_at(percent).value_or(0), percentile);
        cells.push_back(latency ? format_seconds(*latency) : "-");
      }
    }
    cells.push_back(run_status(*run));
    table.add(std::move(cells));
  }
  return table;
}

}  // namespace

std::vector<ReportSection> envelope_sections(const Report& report) {
  std::vector<ReportSection> sections;
  for (const auto& [system, envelope] : envelopes_of(report)) {
    Table peaks{.header = {"Figure", "Most", "Measured by"}};
    for (const Peak& peak : envelope.peaks) {
      peaks.add({peak.figure->label, bound_mark(*peak.run) + format_figure(peak.value, peak.figure->unit),
                 envelope_load(*peak.run)});
    }
    if (envelope.peaks.size() > 1)
      sections.push_back(
          {.title = "Performance envelope of " + system, .table = std::move(peaks), .sums_up = true});
    sections.push_back(
        {.title = "Latency against load on " + system, .table = curves_summary(envelope), .sums_up = true});
  }
  return sections;
}

Json envelope_json(const Report& report) {
  Json systems = Json::array();
  for (const auto& [system, envelope] : envelopes_of(report)) {
    Json peaks = Json::object();
    for (const Peak& peak : envelope.peaks) {
      peaks[peak.figure->key] = {{"value", peak.value},
                                 {"lower_bound", !bound_mark(*peak.run).empty()},
                                 {"run_dir", peak.run->run_dir}};
    }
    Json curves = Json::array();
    for (const auto& [run, curve] : envelope.curves) {
      curves.push_back({{"title", envelope_load(*run)},
                        {"unit", curve.unit},
                        {"most_per_s", curve.rate_at(100)},
                        {"knee_per_s", curve.knee_per_s},
                        {"run_dir", run->run_dir}});
    }
    systems.push_back({{"system", system}, {"peaks", peaks}, {"curves", curves}});
  }
  return systems;
}

}  // namespace stoker
