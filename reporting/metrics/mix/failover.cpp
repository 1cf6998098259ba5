#include "reporting/metrics/mix/failover.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/metrics/mix_metrics.h"
#include "reporting/metrics/mix_score.h"

namespace stoker::mix {

const FindingKind kNotRecovered{"not_recovered", Effect::informs,
                                "A workload of a mix was not back at its healthy level when it ended."};

namespace {

const FindingKind kPhaseUnfinished{
    "phase_unfinished", Effect::fails,
    "A mix ended before the `until` of a phase succeeded, or before all its events had come."};
const FindingKind kNoHealthyLevel{
    "no_healthy_level", Effect::informs,
    "A workload of a mix has no healthy level to hold a phase against, so its recovery is unknown."};

/// The phase that its first round begins, or else its place in the file.
std::string name_of_event(const Record& record, const EventRecord& event) {
  const EventRecord& first = *std::ranges::find(record.events, event.entry, &EventRecord::entry);
  return first.phase.empty() ? fmt::format("event_{}", event.entry) : first.phase;
}

/// When the next event that matches came; the mix's end if none did.
template <typename Matches>
double next_event_s(const Record& record, const EventRecord& event, const Matches& matches) {
  const auto next = std::ranges::find_if(
      record.events, [&](const EventRecord& other) { return other.at_s > event.at_s && matches(other); });
  return next != record.events.end() ? next->at_s : record.duration_s;
}

double next_command_s(const Record& record, const EventRecord& event) {
  return next_event_s(record, event,
                      [](const EventRecord& other) { return other.run.started_s.has_value(); });
}

/// What never ended is longer than any other, and null.
Json spread_of(const std::vector<std::optional<double>>& each) {
  if (each.empty()) return {};
  std::vector<std::optional<double>> sorted = each;
  std::ranges::sort(sorted, {}, [](const std::optional<double>& one) {
    return one.value_or(std::numeric_limits<double>::infinity());
  });
  const std::optional<double>& lower = sorted[(sorted.size() - 1) / 2];
  const std::optional<double>& upper = sorted[sorted.size() / 2];
  return metrics_of({{spread::kCount, each.size()},
                     {spread::kLeast, sorted.front()},
                     {spread::kMedian, lower && upper ? Json((*lower + *upper) / 2) : Json()},
                     {spread::kMost, sorted.back()},
                     {spread::kEach, each}});
}

void assess_phases(const Record& record, Score& score) {
  constexpr double kAtOnceS = 0.2;  // The pause before a second try.
  Json& phases = metric::kPhases.slot(score.metrics) = Json::array();
  Json& lengths = metric::kPhaseLengths.slot(score.metrics) = Json::object();
  const std::vector<NamedSpan> spans = phases_of(record);
  for (const NamedSpan& phase : spans) {
    phases.push_back({{"name", phase.name},
                      {"from_s", phase.span.from_s},
                      {"to_s", phase.span.to_s},
                      {"length_s", phase.span.length_s()}});
  }
  for (const EventRecord& event : record.events) {
    if (event.until.command.empty()) continue;
    const std::string name = name_of_event(record, event);
    const double from_s = std::ranges::find(record.events, event.entry, &EventRecord::entry)->at_s;
    lengths[name] = event.until.ended_s ? Json(*event.until.ended_s - from_s) : Json();
    if (!event.until.ended_s) {
      score.findings.push_back(
          {kPhaseUnfinished,
           fmt::format(
               "The phase {} was not over after {}: `{}` had not succeeded. The mix ended there. Raise "
               "its `limit` or the mix's duration, and give the next event no `at`.",
               name, format_seconds(record.duration_s - from_s), event.until.command)});
    } else if (*event.until.ended_s - event.until.started_s.value_or(0) < kAtOnceS) {
      score.findings.push_back(
          {kNoEffect, fmt::format("The `until` of {} succeeded at once. Check that it fails while the "
                                  "work is still to do.",
                                  name)});
    }
  }
  if (record.events_left == 0 || has_finding(score.findings, kPhaseUnfinished)) return;
  score.findings.push_back(
      {kPhaseUnfinished, fmt::format("The mix ended with {} still to come. Raise its duration.",
                                     plural(record.events_left, "event"))});
}

void note_idle_events(const Record& record, const std::vector<Track>& tracks,
                      const std::vector<Service>& services, std::vector<Finding>& findings) {
  const bool has_commands = std::ranges::any_of(
      record.events, [](const EventRecord& event) { return event.run.started_s.has_value(); });
  std::vector<std::string> idle;
  bool was_paused = false;
  for (const EventRecord& event : record.events) {
    // Without commands, the first phase marks a fault that is made by hand.
    if (has_commands ? !event.run.started_s : event.at_s != healthy_until_s(record)) continue;
    const Span span = {event.at_s, next_command_s(record, event)};
    size_t untroubled = 0;
    size_t at_work = 0;
    for (size_t i = 0; i < tracks.size(); ++i) {
      untroubled += services[i].was_untroubled(span) ? 1 : 0;
      at_work += tracks[i].figures_in({span}).active_s > 0 ? 1 : 0;
    }
    if (at_work == 0 || untroubled < at_work) continue;
    for (const Service& service : services) was_paused = was_paused || service.was_paused(span);
    const std::string name = event.round > 1 ? fmt::format("round {}", event.round) : event.phase;
    idle.push_back(fmt::format("{:.0f} s{}", event.at_s, name.empty() ? "" : " (" + name + ")"));
  }
  if (idle.empty()) return;
  findings.push_back(
      {kNoEffect,
       fmt::format("The event{} at {} changed nothing for the workloads: no stall, no error, and "
                   "no worse rate or latency. Either the storage hid it, or it missed this storage.{}",
                   idle.size() > 1 ? "s" : "", join(idle, ", "),
                   was_paused ? " That leaves out the seconds in which the client was paused: they may hide "
                                "an effect, and they raise the phase's own latencies."
                              : "")});
}

/// A sentence to append, if there is anything to say.
std::string against_healthy(const Figures& now, const Figures& healthy) {
  const auto share = ratio(now.bytes_per_s().value_or(0), healthy.bytes_per_s().value_or(0));
  if (!share || now.active_s <= 0) return {};
  const auto p99_s = now.latency_s(0.99);
  const auto healthy_s = healthy.latency_s(0.99);
  return fmt::format(" From then on it had {:.0f}% of its healthy bandwidth{}.", 100 * *share,
                     p99_s && healthy_s ? fmt::format(", and a P99 of {} against {}", format_seconds(*p99_s),
                                                      format_seconds(*healthy_s))
                                        : "");
}

void note_recovery(const Record& record, const std::string& name, const Track& track, const Service& service,
                   std::vector<Finding>& findings) {
  const Span after = Span{healthy_until_s(record), record.duration_s}.within(track.span());
  if (after.length_s() <= 0 || track.broke_at_s()) return;
  const Recovery recovery = service.recovery_in(after);
  if (recovery.is_known && !recovery.took_s) {
    const Span last = service.trouble().back();
    findings.push_back(
        {kNotRecovered,
         fmt::format(
             "{} never came back to its healthy level after {:.1f} s.{}", name, last.from_s,
             against_healthy(track.figures_in({last}), track.figures_in({{0, healthy_until_s(record)}})))});
  } else if (!recovery.is_known) {
    findings.push_back(
        {kNoHealthyLevel, fmt::format("{} did not stall or fail, but had too little healthy time to hold its "
                                      "rate and latency against. "
                                      "Let all workloads run together for longer before the first event.",
                                      name)});
  }
}

}  // namespace

void add_service_in_phase(Json& figures, const Service& service, const NamedSpan& phase, bool follows_event) {
  const Recovery recovery = follows_event ? service.recovery_of(phase) : Recovery{.is_known = false};
  stretch::kOutage.slot(figures) = service.outage_s(phase.span);
  stretch::kRecovery.slot(figures) = recovery.took_s;
  stretch::kRecovered.slot(figures) = recovery.is_known ? Json(recovery.took_s.has_value()) : Json();
}

Json repeats_json(const Record& record, const Service& service) {
  struct Rounds {
    std::vector<std::optional<double>> outages, recoveries, undo_outages;
  };
  std::map<std::string, Rounds> by_name;
  for (const EventRecord& event : record.events) {
    if (event.round == 0) continue;
    Rounds& rounds = by_name[name_of_event(record, event)];
    const double next_s = next_event_s(record, event, [&](const EventRecord& other) {
      return other.entry == event.entry || !other.phase.empty();
    });
    const double undone_s = std::min(event.undo.started_s.value_or(next_s), next_s);
    rounds.outages.emplace_back(service.outage_s({event.at_s, undone_s}));
    if (const Recovery recovery = service.recovery_in({event.at_s, undone_s}); recovery.is_known)
      rounds.recoveries.push_back(recovery.took_s);
    if (undone_s < next_s) rounds.undo_outages.emplace_back(service.outage_s({undone_s, next_s}));
  }
  Json repeats = Json::object();
  for (const auto& [name, rounds] : by_name) {
    repeats[name] = metrics_of({{stretch::kOutage, spread_of(rounds.outages)},
                                {stretch::kRecovery, spread_of(rounds.recoveries)},
                                {spread::kUndoOutage, spread_of(rounds.undo_outages)}});
  }
  return repeats;
}

void assess_events(const Record& record, const std::vector<Track>& tracks,
                   const std::vector<Service>& services, bool lost_data, Score& score) {
  assess_phases(record, score);
  double outage_s = 0;
  for (const Service& service : services)
    outage_s = std::max(outage_s, service.outage_s({0, record.duration_s}));
  metric::kOutage.slot(score.metrics) = outage_s;
  if (record.format_version < 3) return;
  if (!lost_data) note_idle_events(record, tracks, services, score.findings);
  for (size_t i = 0; i < tracks.size(); ++i)
    note_recovery(record, record.members[i].name, tracks[i], services[i], score.findings);
}

}  // namespace stoker::mix
