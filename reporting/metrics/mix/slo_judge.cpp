#include "reporting/metrics/mix/slo_judge.h"

#include <algorithm>

namespace stoker::mix {
namespace {

void keep_worse(const Slo& slo, std::optional<double>& worst, std::optional<double> figure) {
  if (figure && (!worst || slo.is_floor == (*figure < *worst))) worst = figure;
}

Spans windows_for(const Slo& slo, const Record& record, const Track& track) {
  Spans windows;
  for (const NamedSpan& phase : phases_of(record)) {
    if (!slo.holds_in(phase.name)) continue;
    const Spans own = windows_of(phase.span.within(track.span()), record.window_s);
    windows.insert(windows.end(), own.begin(), own.end());
  }
  return windows;
}

}  // namespace

Json spans_json(const Spans& spans) {
  constexpr size_t kMostListed = 100;
  Json listed = Json::array();
  for (size_t i = 0; i < std::min(spans.size(), kMostListed); ++i)
    listed.push_back({{"from_s", spans[i].from_s}, {"to_s", spans[i].to_s}});
  return listed;
}

Spans missed_seconds(const Record& record, const Track& track, const std::vector<Slo>& slos) {
  Spans missed;
  for (const Slo& slo : slos) {
    if (slo.metric == Slo::Measure::stall) continue;  // Stalls have exact ends.
    for (Span window : windows_for(slo, record, track)) {
      if (slo.is_met_by(track.figures_in({window})).value_or(true)) continue;
      const auto last_second_is_good = [&] {
        return slo.is_met_by(track.figures_in({{window.to_s - 1, window.to_s}})).value_or(true);
      };
      while (window.length_s() > 1 && last_second_is_good()) window.to_s -= 1;
      missed.push_back(window);
    }
  }
  return missed;
}

SloJudge::SloJudge(const Record& record, const Track& track, const Service& service, std::vector<Slo> slos)
    : record_(record), track_(track), service_(service), slos_(std::move(slos)), phases_(phases_of(record)) {}

bool SloJudge::follows_event(const NamedSpan& phase) const {
  return phase.name != kFirstPhase && phase.span.within(track_.span()).length_s() > 0;
}

Json SloJudge::judge(const Slo& slo) const {
  // A workload that broke misses every SLO, so a good figure from before then would mislead. The first
  // format showed it, and its saved figures must still follow from their evidence.
  const auto shown = [&](std::optional<double> figure, const Figures& of) {
    const bool misleads = of.broken && figure && slo.admits(*figure) && record_.format_version >= 2;
    return misleads ? std::nullopt : figure;
  };
  const Spans windows = windows_for(slo, record_, track_);
  Spans missed;
  size_t judged = 0;
  std::optional<double> worst;
  for (const Span& window : windows) {
    const Figures figures = track_.figures_in({window});
    const std::optional<bool> met = slo.is_met_by(figures);
    judged += met ? 1 : 0;
    if (met == false) missed.push_back(window);
    keep_worse(slo, worst, slo.figure_of(figures));
  }
  const size_t missed_windows = missed.size();
  // Errors add up, and a ratio can be bad over a stretch whose every window is good.
  Json phases = Json::object();
  for (const NamedSpan& phase : phases_) {
    const Figures figures = track_.figures_in({phase.span});
    const std::optional<bool> met = slo.holds_in(phase.name) ? slo.is_met_by(figures) : std::nullopt;
    const bool in_a_window =
        std::ranges::any_of(missed, [&](const Span& span) { return span.within(phase.span).length_s() > 0; });
    if (met == false && !in_a_window) missed.push_back(phase.span.within(track_.span()));
    phases[phase.name] = {{"value", shown(slo.figure_of(figures), figures)},
                          {"met", in_a_window ? false : met}};
  }
  const Figures whole = track_.figures_in(windows);
  const std::optional<bool> met = slo.is_met_by(whole);
  if (met == false && missed.empty()) missed = windows;
  return {{"slo", slo.text},
          {"met", missed.empty() ? met : false},
          {"value", shown(slo.figure_of(whole), whole)},
          {"worst_window", shown(worst, whole)},
          {"windows", judged},
          {"missed_windows", missed_windows},
          {"missed", spans_json(joined(missed))},
          {"phases", phases}};
}

Json SloJudge::judge_recovery(const Slo& slo) const {
  Spans missed;
  std::optional<double> worst;
  bool judged = false;
  bool always_recovered = true;
  Json phases = Json::object();
  for (const NamedSpan& phase : phases_) {
    const auto [from_s, took_s, is_known] =
        follows_event(phase) ? service_.recovery_of(phase) : Recovery{.is_known = false};
    phases[phase.name] = {{"value", took_s}, {"met", nullptr}};
    if (!is_known || !slo.holds_in(phase.name)) continue;
    const bool met = took_s && slo.admits(*took_s);
    phases[phase.name]["met"] = met;
    if (!met) missed.push_back({from_s, took_s ? from_s + *took_s : track_.span().to_s});
    keep_worse(slo, worst, took_s);
    judged = true;
    always_recovered = always_recovered && took_s;
  }
  return {{"slo", slo.text},
          {"met", judged ? Json(missed.empty()) : Json()},
          {"value", always_recovered ? worst : std::nullopt},
          {"worst_window", nullptr},
          {"windows", nullptr},
          {"missed_windows", nullptr},
          {"missed", spans_json(joined(missed))},
          {"phases", phases}};
}

Json SloJudge::verdicts() const {
  Json verdicts = Json::array();
  for (const Slo& slo : slos_)
    verdicts.push_back(slo.metric == Slo::Measure::recovery ? judge_recovery(slo) : judge(slo));
  return verdicts;
}

}  // namespace stoker::mix
