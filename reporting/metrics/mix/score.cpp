#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "engine/record/promise_check.h"
#include "reporting/metrics/mix/failover.h"
#include "reporting/metrics/mix/hindrance.h"
#include "reporting/metrics/mix/slo_judge.h"
#include "reporting/metrics/mix_metrics.h"
#include "reporting/metrics/mix_score.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/search_metrics.h"
#include "reporting/metrics/stall_charge.h"

namespace stoker::mix {
namespace {

const FindingKind kMostlyIdle{"mostly_idle", Effect::informs,
                              "A workload of a mix was at work for little of its time."};
const FindingKind kSloMissed{"slo_missed", Effect::fails, "A workload of a mix missed an SLO."};
const FindingKind kWorkloadBroke{"workload_broke", Effect::fails, "A workload of a mix ended on an error."};
const FindingKind kIoErrors{"io_errors", Effect::fails, "A workload of a mix went on after I/O errors."};
const FindingKind kIoErrorsAllowed{"io_errors_allowed", Effect::informs,
                                   "A workload of a mix had I/O errors, which an SLO of its own judges."};
const FindingKind kSloUnjudged{"slo_unjudged", Effect::informs,
                               "An SLO had nothing to be judged on, or only a scaled workload's latency."};
const FindingKind kSlosIncomplete{"slos_incomplete", Effect::voids,
                                  "A mix missed no SLO, but not every one could be judged."};
const FindingKind kEventUnseen{
    "event_unseen", Effect::voids,
    "A workload of a mix was paused during an event, and may have missed an outage."};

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
                     {stretch::kErrors, figures.errors},
                     {stretch::kErrorTime, figures.errors_s}});
}

/// Adds to the figures of a stretch that was shared what was lost against running alone, or against being
/// healthy.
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

Metric median_of_rounds(const std::string& name, const std::string& event, const Metric& figure) {
  Metric median = spread::kMedian.under(fmt::format("{}.{}.{}.{}.{}", metric::kWorkloads.key, name,
                                                    member_metric::kRepeats.key, event, figure.key));
  median.label = fmt::format("{} median {} in {}", name, figure.label, event);
  return median;
}

class MixScoring {
 public:
  MixScoring(Record record, bool lost_data) : record_(std::move(record)), lost_data_(lost_data) {
    for (const MemberRecord& member : record_.members)
      tracks_.emplace_back(member.together.value(), Span{member.start_s, member.end_s()});
    for (size_t i = 0; i < tracks_.size(); ++i) {
      const MemberRecord& member = record_.members[i];
      services_.emplace_back(record_, tracks_, i, slos_of(member, member.together.value().run.workload));
    }
  }
  MixScoring(const MixScoring&) = delete;

  Score score() {
    Json workloads = Json::object();
    double bytes = 0;
    uint64_t errors = 0;
    for (size_t i = 0; i < tracks_.size(); ++i) {
      Json& member = workloads[record_.members[i].name] = member_json(i);
      const Json& together = member_metric::kTogether.in(member);
      bytes += static_cast<double>(stretch::kRead.count(together) + stretch::kWritten.count(together));
      errors += stretch::kErrors.count(together);
      judge_member(i, member);
    }
    score_.metrics = metrics_of({{metric::kDuration, record_.duration_s},
                                 {metric::kWindow, record_.window_s},
                                 {metric::kRate, ratio(bytes, record_.duration_s)},
                                 {metric::kSlos, slos_},
                                 {metric::kSlosMissed, slos_missed_},
                                 {metric::kWorkloads, workloads},
                                 {metric::kErrors, errors},
                                 {metric::kEvents, record_.events}});
    assess_events(record_, tracks_, services_, lost_data_, score_);
    add_samples();
    note_what_is_undecided();
    note_longest_stall();
    add_member_findings(record_, score_.findings);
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
    const Service& service = services_[index];
    const SloJudge judge(record_, track, service, slos_of(member, run.workload));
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
    const Json healthy = figures_in({{0, healthy_until_s(record_)}});
    for (const NamedSpan& phase : phases_of(record_)) {
      Json& own = phases[phase.name] = figures_in({phase.span});
      if (own.is_null()) continue;
      if (judge.follows_event(phase)) own = with_cost(own, healthy);
      add_service_in_phase(own, service, phase, judge.follows_event(phase));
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
                       {kStalls, track.stalls()},
                       {kErrorSpells, spans_json(track.error_spells())},
                       {kTrouble, spans_json(service.trouble())},
                       {kRepeats, repeats_json(record_, service)}});
  }

  void judge_member(size_t index, Json& figures) {
    const MemberRecord& member = record_.members[index];
    const std::string& workload = member.together.value().run.workload;
    const MixReport& report = mix_report_of(workload);
    const Json& together = member_metric::kTogether.in(figures);
    if (const auto broke_at_s = tracks_[index].broke_at_s()) {
      fall_short(kWorkloadBroke, fmt::format("{} ended on an error at {:.1f} s: {}", member.name, *broke_at_s,
                                             cause_of_break(member.together.value()).value_or("")));
    } else if (!report.comes_in_bursts && !services_[index].was_paused({0, member.start_s + 1})) {
      check_presence(member, stretch::kActive.number(together).value_or(0));
    }
    if (report.assess != nullptr) report.assess(member, figures, score_.findings);
    const std::vector<Slo> slos = slos_of(member, workload);
    for (size_t i = 0; i < slos.size(); ++i) judge_slo(member, slos[i], member_metric::kSlos.in(figures)[i]);
    // Only an SLO can say that some errors are acceptable.
    const bool has_slo = std::ranges::count(slos, Slo::Measure::errors, &Slo::metric) > 0;
    if (member.alone) note_io_errors(member.name + " alone", *member.alone, 0, has_slo);
    const uint64_t retried = note_io_errors(member.name, member.together.value(), member.start_s, has_slo);
    const uint64_t errors = stretch::kErrors.count(together);
    if (errors <= retried || tracks_[index].broke_at_s() || has_slo) return;
    fall_short(report.failed_work != nullptr ? *report.failed_work : kSloMissed,
               fmt::format("{} of the {} of {} failed. If some may, give it an SLO such as `errors <= 10`.",
                           errors, report.work != nullptr ? report.work : "requests", member.name));
  }

  /// Returns how many there were.
  uint64_t note_io_errors(const std::string& whose, const Evidence& evidence, double start_s, bool has_slo) {
    const IoErrors errors = io_errors_of(evidence);
    uint64_t count = 0;
    for (const auto& second : errors.by_second) count += second.second;
    Spans spells;
    for (const Stall& spell : errors.spells) spells.push_back(span_of(spell));
    spells = joined(std::move(spells));
    if (spells.empty()) return count;
    double lasted_s = 0;
    for (const Span& spell : spells) lasted_s += spell.length_s();
    fall_short(
        has_slo ? kIoErrorsAllowed : kIoErrors,
        fmt::format(
            "{} had {} for {}, from {:.1f} s on, and tried again after each. The first: {}{}", whose,
            plural(count, "I/O error"), format_seconds(lasted_s), start_s + spells.front().from_s,
            errors.first,
            has_slo ? "" : " If some may happen, give it an SLO such as `errors <= 0 during healthy`."));
    return count;
  }

  /// The rounds of an event are repeats, by which `compare` can tell two systems apart from one mix each.
  void add_samples() {
    Json samples = Json::object();
    for (const auto& [name, member] : metric::kWorkloads.in(score_.metrics).items()) {
      for (const auto& [event, figures] : member_metric::kRepeats.in(member).items()) {
        for (const Metric* figure : {&stretch::kOutage, &stretch::kRecovery})
          samples[median_of_rounds(name, event, *figure).key] = spread::kEach.in(figure->in(figures));
      }
    }
    if (!samples.empty()) search::metric::kSamples.slot(score_.metrics) = samples;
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
    size_t whose = 0;
    for (size_t i = 0; i < tracks_.size(); ++i) {
      for (const Stall& stall : tracks_[i].stalls()) {
        if (stall.length_s <= longest.length_s) continue;
        longest = stall;
        whose = i;
      }
    }
    if (longest.length_s < kNotableStallS) return;
    const Span whole_seconds = {longest.start_s + 0.5, span_of(longest).to_s - 0.5};
    const Track& track = tracks_[whose];
    const bool read_on = !track.comes_in_bursts() && track.figures_in({whole_seconds}).seen.read_bytes > 0;
    score_.findings.push_back(
        {kStall,
         fmt::format(
             "The longest stall was that of {}: no {} finished for {:.1f} s, from {:.1f} s into the run.",
             record_.members[whose].name, read_on ? "write" : "I/O", longest.length_s, longest.start_s)});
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
    // A phase can miss a limit on its errors, which add up, although every window meets it.
    const bool shows_miss = worst && !slo.admits(*worst);
    fall_short(kSloMissed,
               fmt::format("{} missed `{}` from {}{}.", name, slo.text, describe_misses(verdict["missed"]),
                           shows_miss ? "; at worst " + slo.format(worst) : ""));
  }

  void fall_short(const FindingKind& kind, const std::string& message) {
    score_.findings.push_back({kind, message});
  }

  /// A loss, or a miss that is the storage's, is certain, whatever else could not be judged.
  void note_what_is_undecided() {
    const auto misses = std::ranges::count(score_.findings, Effect::fails, effect_of);
    if (lost_data_ || misses > misses_explained_) return;
    if (misses > 0) {
      score_.findings.push_back(miss_explained());
    } else if (has_finding(score_.findings, kSloUnjudged)) {
      fall_short(kSlosIncomplete, "No SLO was missed, but not every one could be judged.");
    }
    for (size_t i = 0; i < services_.size(); ++i) {
      if (const auto from_s = services_[i].blind_from_s()) {
        return fall_short(
            kEventUnseen,
            fmt::format("{} was paused from {:.1f} s, during an event, so it may have missed an "
                        "outage or a part of one. Run it again undisturbed.",
                        record_.members[i].name, *from_s));
      }
    }
  }

  Record record_;
  bool lost_data_;
  std::vector<Track> tracks_;
  std::vector<Service> services_;
  Score score_;
  size_t slos_ = 0;
  size_t slos_missed_ = 0;
  std::ptrdiff_t misses_explained_ = 0;
};

Score score_mix(const Evidence& evidence) {
  const Json& promises = evidence.ranks.at(0).promises;
  const bool lost_data = promises.is_object() && promises.get<PromiseCheck>().losses() > 0;
  return MixScoring(record_of(evidence), lost_data).score();
}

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
    // An event's outage does not grow with a burst, and any run that this one is compared with may hold one.
    const bool grows = report.comes_in_bursts && metric::kEvents.in(result.metrics).empty();
    const auto scaling = grows ? Metric::Scaling::proportional : Metric::Scaling::unknown;
    track(stretch::kLatency.at(Percentile::p99), "P99").scaling = scaling;
    // No ratio can be taken to a time of nothing.
    const auto took_time = [&](const Metric& time) { return time.number(result.metrics).value_or(0) > 0; };
    for (const auto& [phase, figures] : member_metric::kPhases.in(member).items()) {
      const std::string when = member_metric::kPhases.key + "." + phase;
      if (!took_time(track(stretch::kOutage, "outage in " + phase, when))) tracked.pop_back();
      if (!took_time(track(stretch::kRecovery, "recovery in " + phase, when))) tracked.pop_back();
      if (!stretch::kCost.in(figures).is_object()) continue;
      track(stretch::kRate, "bandwidth in " + phase, when);
      track(stretch::kLatency.at(Percentile::p99), "P99 in " + phase, when).scaling = scaling;
    }
    for (const auto& event : member_metric::kRepeats.in(member).items()) {
      for (const Metric* figure : {&stretch::kOutage, &stretch::kRecovery}) {
        if (const Metric median = median_of_rounds(name, event.key(), *figure); took_time(median))
          tracked.push_back(median);
      }
    }
  }
  for (const auto& phase : metric::kPhaseLengths.in(result.metrics).items()) {
    Metric& length = tracked.emplace_back(metric::kPhaseLengths);
    length.key += "." + phase.key();
    length.label = "Length of " + phase.key();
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
