#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/mix/hindrance.h"
#include "reporting/metrics/mix/slo_judge.h"
#include "reporting/metrics/mix_metrics.h"
#include "reporting/metrics/mix_score.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/stall_charge.h"

namespace stoker::mix {
namespace {

const FindingKind kMostlyIdle{"mostly_idle", Effect::informs,
                              "A workload of a mix was at work for little of its time."};
const FindingKind kSloMissed{"slo_missed", Effect::fails, "A workload of a mix missed an SLO."};
const FindingKind kWorkloadBroke{"workload_broke", Effect::fails, "A workload of a mix ended on an error."};
const FindingKind kSloUnjudged{"slo_unjudged", Effect::informs,
                               "An SLO had nothing to be judged on, or only a scaled workload's latency."};
const FindingKind kSlosIncomplete{"slos_incomplete", Effect::voids,
                                  "A mix missed no SLO, but not every one could be judged."};

Json figures_json(const Figures& figures, const std::string& workload) {
  if (figures.active_s <= 0) return {};
  const Interval& seen = figures.seen;
  const bool counts_work = mix_report_of(workload).work != nullptr;
  return metrics_of({{stretch::kActive, figures.active_s},
                     {stretch::kRead, seen.read_bytes},
                     {stretch::kWritten, seen.write_bytes},
                     {stretch::kRate, figures.bytes_per_s()},
                     {stretch::kWork, counts_work ? figures.per_second(seen.work) : std::nullopt},
                     {stretch::kAu, figures.au_percent()},
                     {stretch::kLatency, latency_summary(seen.latency)},
                     {stretch::kLongestStall, figures.longest_stall_s},
                     {stretch::kErrors, figures.errors}});
}

/// Adds to the figures of a stretch that was shared what was lost against running alone.
Json with_cost(Json shared, const Json& alone) {
  if (shared.is_null()) return shared;
  const auto lost = [&](const Metric& metric, double sign) {
    const auto before = metric.number(alone);
    const auto after = metric.number(shared);
    return before && after ? Json(sign * (*before - *after)) : Json();
  };
  const Json cost = metrics_of({{stretch::kAuCost, lost(stretch::kAu, 1)},
                                {stretch::kP99Cost, lost(stretch::kLatency.at(Percentile::p99), -1)},
                                {stretch::kRateCost, lost(stretch::kRate, 1)},
                                {stretch::kWorkCost, lost(stretch::kWork, 1)}});
  stretch::kCost.slot(shared) = alone.is_null() ? Json() : cost;
  return shared;
}

/// The seconds within the span in which the workload was at work at all.
Spans busy_spans(const Track& track, const Span& span) {
  Spans busy;
  for (const Track::Slot& slot : track.slots()) {
    if (slot.figures.active_s > 0 && slot.span.within(span).length_s() > 0)
      busy.push_back(slot.span.within(span));
  }
  return joined(busy);
}

class MixScoring {
 public:
  explicit MixScoring(Record record) : record_(std::move(record)) {
    for (const MemberRecord& member : record_.members)
      tracks_.emplace_back(member.together.value(), Span{member.start_s, member.end_s()});
  }

  Score score() {
    Json workloads = Json::object();
    double bytes = 0;
    for (size_t i = 0; i < tracks_.size(); ++i) {
      Json& member = workloads[record_.members[i].name] = member_json(i);
      const Json& together = member_metric::kTogether.in(member);
      bytes += static_cast<double>(stretch::kRead.count(together) + stretch::kWritten.count(together));
      judge_member(i, member);
    }
    note_what_is_undecided();
    note_longest_stall();
    add_member_findings(record_, score_.findings);
    score_.metrics = metrics_of({{metric::kDuration, record_.duration_s},
                                 {metric::kWindow, record_.window_s},
                                 {metric::kRate, ratio(bytes, record_.duration_s)},
                                 {metric::kSlos, slos_},
                                 {metric::kSlosMissed, slos_missed_},
                                 {metric::kWorkloads, workloads},
                                 {metric::kPhases, phases_json()},
                                 {metric::kEvents, record_.events}});
    return std::move(score_);
  }

 private:
  /// What happens after an event is not the fault of sharing.
  Span before_events() const {
    return {0, record_.events.empty() ? record_.duration_s : record_.events[0].at_s};
  }

  /// A latency of a scaled workload shrinks with it: a miss stands, but meeting the limit proves nothing.
  Json verdicts_at_full_size(const MemberRecord& member, Json verdicts) const {
    const Evidence& evidence = member.together.value();
    const Result load{.run = evidence.run,
                      .settings = evidence.plan.settings,
                      .tunables = evidence.plan.tunables,
                      .facts = evidence.plan.facts};
    // The first format was judged as measured, and its saved verdicts must still follow from it.
    if (record_.format_version < 2 || share_of_full_size(load) >= 1) return verdicts;
    const std::vector<Slo> slos = slos_of(member, evidence.run.workload);
    for (size_t i = 0; i < slos.size(); ++i) {
      if (slos[i].metric != Slo::Measure::latency) continue;
      if (verdicts[i]["met"] == true) verdicts[i]["met"] = nullptr;
      for (Json& phase : verdicts[i]["phases"]) {
        if (phase["met"] == true) phase["met"] = nullptr;
      }
    }
    return verdicts;
  }

  Json member_json(size_t index) const {
    const MemberRecord& member = record_.members[index];
    const RunIdentity& run = member.together.value().run;
    const Track& track = tracks_[index];
    const SloJudge judge(record_, track, slos_of(member, run.workload));
    const auto figures_in = [&](const Spans& spans) {
      return figures_json(track.figures_in(spans), run.workload);
    };
    const Span alone_span = {0, member.alone_s};
    const Json alone =
        member.alone ? figures_json(Track(*member.alone, alone_span).figures_in({alone_span}), run.workload)
                     : Json();

    Json beside = Json::object();
    for (size_t other = 0; other < tracks_.size(); ++other) {
      if (other == index) continue;
      beside[record_.members[other].name] =
          with_cost(figures_in(busy_spans(tracks_[other], before_events())), alone);
    }
    Json phases = Json::object();
    for (const NamedSpan& phase : phases_of(record_)) {
      Json& own = phases[phase.name] = figures_in({phase.span});
      if (own.is_null()) continue;
      stretch::kRecovery.slot(own) = judge.follows_event(phase) ? judge.recovery_s(phase) : std::nullopt;
      stretch::kRecovered.slot(own) =
          judge.follows_event(phase) ? Json(judge.recovery_s(phase).has_value()) : Json();
    }
    using namespace member_metric;
    return metrics_of({{kWorkload, run.workload},
                       {kModel, run.model},
                       {kStart, member.start_s},
                       {kDuration, member.duration_s},
                       {kBrokeAt, track.broke_at_s()},
                       {kRecall, nullptr},
                       {kAlone, alone},
                       {kTogether, figures_in({track.span()})},
                       {kShared, with_cost(figures_in({before_events()}), alone)},
                       {kBeside, beside},
                       {kPhases, phases},
                       {kSlos, verdicts_at_full_size(member, judge.verdicts())},
                       {kStalls, track.stalls()}});
  }

  void judge_member(size_t index, Json& figures) {
    const MemberRecord& member = record_.members[index];
    const std::string& workload = member.together.value().run.workload;
    const MixReport& report = mix_report_of(workload);
    const Json& together = member_metric::kTogether.in(figures);
    if (const auto broke_at_s = tracks_[index].broke_at_s()) {
      fall_short(kWorkloadBroke, fmt::format("{} ended on an error at {:.1f} s: {}", member.name, *broke_at_s,
                                             cause_of_break(member.together.value()).value_or("")));
    } else if (!report.comes_in_bursts) {
      check_presence(member, stretch::kActive.number(together).value_or(0));
    }
    if (report.assess != nullptr) report.assess(member, figures, score_.findings);
    const std::vector<Slo> slos = slos_of(member, workload);
    for (size_t i = 0; i < slos.size(); ++i) judge_slo(member, slos[i], member_metric::kSlos.in(figures)[i]);
    // Only an SLO can say that some errors are acceptable.
    const uint64_t errors = stretch::kErrors.count(together);
    if (errors == 0 || tracks_[index].broke_at_s() ||
        std::ranges::count(slos, Slo::Measure::errors, &Slo::metric) > 0)
      return;
    fall_short(report.failed_work != nullptr ? *report.failed_work : kSloMissed,
               fmt::format("{} of the {} of {} failed. If some may, give it an SLO such as `errors <= 10`.",
                           errors, report.work != nullptr ? report.work : "requests", member.name));
  }

  /// A workload that was mostly absent was no load on its neighbours.
  void check_presence(const MemberRecord& member, double active_s) {
    constexpr double kLeastActiveShare = 0.8;
    if (active_s >= kLeastActiveShare * member.duration_s) return;
    score_.findings.push_back(
        {kMostlyIdle,
         fmt::format("{} was at work for only {:.1f} s of its {:.0f} s, which flatters the others. Give "
                     "it more data, or use direct I/O so that no cache needs emptying between epochs.",
                     member.name, active_s, member.duration_s)});
  }

  void note_longest_stall() {
    Stall longest;
    std::string whose;
    for (size_t i = 0; i < tracks_.size(); ++i) {
      for (const Stall& stall : tracks_[i].stalls()) {
        if (stall.length_s <= longest.length_s) continue;
        longest = stall;
        whose = record_.members[i].name;
      }
    }
    if (longest.length_s < kNotableStallS) return;
    score_.findings.push_back(
        {kStall,
         fmt::format(
             "The longest stall was that of {}: no I/O finished for {:.1f} s, from {:.1f} s into the run.",
             whose, longest.length_s, longest.start_s)});
  }

  void judge_slo(const MemberRecord& member, const Slo& slo, const Json& verdict) {
    const std::string& name = member.name;
    ++slos_;
    if (verdict["met"].is_null()) {
      return fall_short(kSloUnjudged,
                        fmt::format("{}: `{}` {}.", name, slo.text,
                                    verdict["value"].is_null() ? "had nothing to be judged on"
                                                               : "can be judged only at full size"));
    }
    if (verdict["met"] == true) return;
    ++slos_missed_;
    if (hindrance_explains(record_, member, slo, verdict)) ++misses_explained_;
    const auto worst = lookup_number(verdict, verdict["worst_window"].is_null() ? "value" : "worst_window");
    fall_short(kSloMissed,
               fmt::format("{} missed `{}` from {}{}.", name, slo.text, describe_misses(verdict["missed"]),
                           worst ? "; at worst " + slo.format(worst) : ""));
  }

  void fall_short(const FindingKind& kind, const std::string& message) {
    score_.findings.push_back({kind, message});
  }

  /// A miss that is the storage's is certain, whatever else could not be judged.
  void note_what_is_undecided() {
    const auto misses = std::ranges::count(score_.findings, Effect::fails, effect_of);
    if (misses > misses_explained_) return;
    if (misses > 0) {
      score_.findings.push_back(miss_explained());
    } else if (has_finding(score_.findings, kSloUnjudged)) {
      fall_short(kSlosIncomplete, "No SLO was missed, but not every one could be judged.");
    }
  }

  Json phases_json() const {
    Json phases = Json::array();
    for (const NamedSpan& phase : phases_of(record_))
      phases.push_back({{"name", phase.name}, {"from_s", phase.span.from_s}, {"to_s", phase.span.to_s}});
    return phases;
  }

  Record record_;
  std::vector<Track> tracks_;
  Score score_;
  size_t slos_ = 0;
  size_t slos_missed_ = 0;
  std::ptrdiff_t misses_explained_ = 0;
};

Score score_mix(const Evidence& evidence) { return MixScoring(record_of(evidence)).score(); }

std::vector<Metric> tracked_of_mix(const Result& result) {
  std::vector<Metric> tracked = {metric::kRate};
  for (const auto& entry : metric::kWorkloads.in(result.metrics).items()) {
    const std::string& name = entry.key();
    const Json& member = entry.value();
    const MixReport& report = mix_report_of(member_metric::kWorkload.text(member));
    const auto track = [&](const Metric& figure, const std::string& label,
                           const std::string& when = member_metric::kTogether.key) -> Metric& {
      tracked.push_back(figure.under(fmt::format("{}.{}.{}", metric::kWorkloads.key, name, when)));
      tracked.back().label = fmt::format("{} {}", name, label);
      return tracked.back();
    };
    track(stretch::kAu, "AU");
    if (report.work != nullptr)
      track(stretch::kWork, report.work).remark = report.remark != nullptr ? report.remark(member) : "";
    if (report.work == nullptr || share_of_member(result, name) < 1) track(stretch::kRate, "bandwidth");
    track(stretch::kLatency.at(Percentile::p99), "P99").scaling =
        report.comes_in_bursts ? Metric::Scaling::proportional : Metric::Scaling::unknown;
    for (const auto& [phase, figures] : member_metric::kPhases.in(member).items()) {
      // No ratio can be taken to a recovery that took no time.
      if (stretch::kRecovery.number(figures).value_or(0) > 0)
        track(stretch::kRecovery, "recovery in " + phase, member_metric::kPhases.key + "." + phase);
    }
  }
  return tracked;
}

}  // namespace

Record record_of(const Evidence& evidence) {
  constexpr const char* kFix = "Restore the run from a copy, or upgrade Stoker if a later one made it.";
  try {
    auto record = evidence.ranks.at(0).workload.get<Record>();
    if (record.format_version > Record{}.format_version) throw Refusal("the mix has a later format.", kFix);
    return record;
  } catch (const Json::exception& error) {
    throw Refusal(fmt::format("the record of the mix is damaged: {}.", error.what()), kFix);
  }
}

std::vector<Slo> slos_of(const MemberRecord& member, const std::string& workload) {
  std::vector<Slo> slos;
  slos.reserve(member.slos.size());
  for (const std::string& text : member.slos)
    slos.push_back(read_slo(Value::scalar("an SLO", text), workload));
  return slos;
}

Scorer scorer() {
  return {.action = Action::run,
          .score = score_mix,
          .describe = describe_mix,
          .headline = mix_headline,
          .tracked = tracked_of_mix,
          .qualifiers = qualifiers,
          .parts = parts,
          .has_criterion = [](const Result& result) { return metric::kSlos.count(result.metrics) > 0; }};
}

}  // namespace stoker::mix
