#include "reporting/metrics/mix/service.h"

#include <algorithm>
#include <cmath>

#include "engine/base/statistics.h"
#include "reporting/metrics/mix/level.h"
#include "reporting/metrics/mix/slo_judge.h"
#include "reporting/metrics/stall_charge.h"

namespace stoker::mix {
namespace {

/// A stall counts from the last completion, which may be just before the event that caused it.
constexpr double kEarlyStallS = 0.25;
/// What a command does may be felt this long after it has ended.
constexpr double kSoonAfterS = 3;
/// The backlog of a pause spoils the figures for this long after it.
constexpr double kAfterPauseS = 1;

bool touches(const Spans& spans, const Span& span) {
  return std::ranges::any_of(spans, [&](const Span& one) { return one.within(span).length_s() > 0; });
}

/// The first event, which may mark a fault that was made by hand, and each command while it ran.
Spans causes_of(const Record& record) {
  Spans causes = {{healthy_until_s(record), healthy_until_s(record)}};
  for (const EventRecord& event : record.events) {
    for (const CommandRecord* command : {&event.run, &event.undo}) {
      if (command->started_s)
        causes.push_back({*command->started_s, command->ended_s.value_or(record.duration_s)});
    }
  }
  return causes;
}

/// The stall that is part of its work, as the fsync of a save is.
double usual_stall_s(const MemberRecord& member, const Track& track, double until_s) {
  std::vector<double> lengths;
  for (const Stall& stall : track.stalls()) {
    if (span_of(stall).to_s <= until_s) lengths.push_back(stall.length_s);
  }
  if (!track.comes_in_bursts()) return lengths.size() >= 3 ? median(lengths) : 0;
  if (member.alone) {
    for (const RankEvidence& rank : member.alone->ranks) lengths.push_back(rank.longest_stall_s);
  }
  return lengths.empty() ? 0 : std::ranges::max(lengths);
}

/// A bit for each neighbour that was at work. A burst is still felt in the second after it.
uint64_t company_in(const std::vector<Track>& tracks, size_t member, const Span& span) {
  uint64_t company = 0;
  for (size_t other = 0; other < tracks.size(); ++other) {
    const Track& track = tracks[other];
    const auto burst = std::ranges::partition_point(
        track.bursts(), [&](const Track::Burst& one) { return one.span.to_s + 1 <= span.from_s; });
    const bool at_work = track.comes_in_bursts()
                             ? burst != track.bursts().end() && burst->span.from_s < span.to_s
                             : track.span().within(span).length_s() > 0;
    if (other != member && at_work) company |= uint64_t{1} << (other % 32);
  }
  return company;
}

/// Its rate, and the middle and the tail of its latencies.
std::vector<Signal> signals_of_flow(const std::vector<Track>& tracks, size_t member) {
  const Track& track = tracks[member];
  const Figures whole = track.figures_in({track.span()});
  Signal rate = {.is_rate = true, .tolerance = 0.15};
  Signal middle = {.tolerance = 1.5, .slack_s = 100e-6};
  Signal tail = {.tolerance = 2, .slack_s = 1e-3};
  for (const auto& [span, figures] : track.slots()) {
    if (figures.active_s < 0.5) continue;
    const uint64_t company = company_in(tracks, member, span);
    const auto add = [&, at = span](Signal& signal, std::optional<double> value, uint64_t requests) {
      if (value) signal.readings.push_back({at, *value, company, 1, static_cast<double>(requests)});
    };
    const uint64_t requests = figures.seen.latency.count();
    // Samples are counted a step at a time, but a step's compute is spread over it.
    if (whole.accelerator_s > 0) {
      add(rate, figures.au_percent(), 0);
    } else {
      add(rate, whole.seen.work > 0 ? figures.per_second(figures.seen.work) : figures.bytes_per_s(),
          requests);
    }
    add(middle, figures.latency_s(0.5), requests);
    add(tail, figures.latency_s(0.99), requests);
  }
  return {rate, middle, tail};
}

/// The length of each burst, less its outages, which have ends of their own.
Signal signal_of_bursts(const std::vector<Track>& tracks, size_t member, const Spans& outages) {
  constexpr uint64_t kReads = uint64_t{1} << 32;
  constexpr uint64_t kWrites = uint64_t{1} << 33;
  Signal length = {.tolerance = 1.25, .slack_s = 0.25, .least_healthy = 1};
  for (const Track::Burst& burst : tracks[member].bursts()) {
    double working_s = burst.span.length_s();
    for (const Span& outage : outages) working_s -= outage.within(burst.span).length_s();
    length.readings.push_back({burst.span, std::max(working_s, 0.0),
                               company_in(tracks, member, burst.span) | (burst.writes ? kWrites : kReads),
                               std::clamp(working_s, 1.0, 3.0)});
  }
  return length;
}

/// Whether the span touches a pause, or the time after it in which the client catches up.
bool was_spoilt(const Spans& pauses, const Span& span) {
  return std::ranges::any_of(pauses, [&](const Span& pause) {
    return Span{pause.from_s, pause.to_s + kAfterPauseS}.within(span).length_s() > 0;
  });
}

}  // namespace

double healthy_until_s(const Record& record) {
  const auto first = std::ranges::find_if(record.events, [](const EventRecord& event) {
    return event.phase != kFirstPhase || !event.run.command.empty();
  });
  return first != record.events.end() ? first->at_s : record.duration_s;
}

Service::Service(const Record& record, const std::vector<Track>& tracks, size_t member,
                 const std::vector<Slo>& slos)
    : record_(record),
      track_(tracks[member]),
      healthy_until_s_(healthy_until_s(record)),
      causes_(causes_of(record)),
      paused_(paused_spans(record.members[member])) {
  find_outages(record.members[member]);
  if (record.format_version >= 3) {
    find_trouble(tracks, member, slos);
  } else {
    // Saved figures must still follow from their evidence.
    trouble_ = missed_seconds(record, track_, slos);
    for (const Stall& stall : track_.stalls()) {
      if (stall.length_s >= kNotableStallS) trouble_.push_back(span_of(stall));
    }
    for (const Track::Slot& slot : track_.slots()) {
      if (slot.figures.errors > 0 || slot.figures.broken) trouble_.push_back(slot.span);
    }
  }
  trouble_ = joined(std::move(trouble_));
}

void Service::find_outages(const MemberRecord& member) {
  const double usual_s = usual_stall_s(member, track_, healthy_until_s_);
  outages_ = track_.error_spells();
  for (const Stall& stall : track_.stalls()) {
    const bool was_caused = !track_.comes_in_bursts() && std::ranges::any_of(causes_, [&](const Span& cause) {
      return stall.start_s >= cause.from_s - kEarlyStallS && stall.start_s <= cause.to_s + kSoonAfterS;
    });
    if (stall.length_s > 2 * usual_s && (stall.length_s >= kNotableStallS || was_caused))
      outages_.push_back(span_of(stall));
  }
  if (const auto broke_at_s = track_.broke_at_s()) outages_.push_back({*broke_at_s, track_.span().to_s});
  outages_ = joined(std::move(outages_));
}

void Service::find_trouble(const std::vector<Track>& tracks, size_t member, const std::vector<Slo>& slos) {
  for (const Span& outage : outages_) trouble_.push_back(sharpened(outage, 0));
  if (healthy_until_s_ >= track_.span().to_s) return;
  const bool bursts = track_.comes_in_bursts();
  bool has_level = false;
  for (Signal& signal :
       bursts ? std::vector{signal_of_bursts(tracks, member, outages_)} : signals_of_flow(tracks, member)) {
    // A pause is a small part of a long burst.
    std::erase_if(signal.readings, [&](const Reading& reading) {
      return (!bursts || reading.weight < 3) && was_spoilt(paused_, reading.span);
    });
    const Shortfalls found = find_shortfalls(signal, healthy_until_s_, causes_);
    has_level = has_level || found.has_level;
    const auto exact = [&](const Span& span) {
      const auto first = std::ranges::find(signal.readings, span.from_s,
                                           [](const Reading& reading) { return reading.span.from_s; });
      return sharpened(span, first->span.length_s());
    };
    std::ranges::transform(found.certain, std::back_inserter(trouble_), exact);
    std::ranges::transform(found.possible, std::back_inserter(doubtful_), exact);
  }
  if (has_level) return;
  doubtful_ = {track_.span()};
  // An SLO stands in for the level, unless it was missed before any event too.
  const Spans missed = missed_seconds(record_, track_, slos);
  if (!touches(missed, {0, std::floor(healthy_until_s_)}))
    std::ranges::copy(missed, std::back_inserter(trouble_));
}

Span Service::sharpened(Span span, double grain_s) const {
  const auto cause = std::ranges::find_if(record_.events, [&](const EventRecord& event) {
    return event.at_s >= span.from_s &&
           event.at_s < std::min(span.from_s + std::max(grain_s, kEarlyStallS), span.to_s);
  });
  if (cause != record_.events.end()) span.from_s = cause->at_s;
  if (grain_s > 0 && !track_.comes_in_bursts()) {
    const auto last = std::ranges::find_if(outages_.rbegin(), outages_.rend(), [&](const Span& outage) {
      return outage.to_s <= span.to_s && outage.to_s > std::max(span.to_s - grain_s, span.from_s);
    });
    if (last != outages_.rend()) span.to_s = last->to_s;
  }
  return {span.from_s, std::min(span.to_s, track_.span().to_s)};
}

bool Service::was_untroubled(const Span& span) const {
  return !touches(trouble_, span) && !touches(doubtful_, span) && track_.figures_in({span}).active_s > 0;
}

bool Service::was_paused(const Span& span) const { return was_spoilt(paused_, span); }

std::optional<double> Service::blind_from_s() const {
  if (record_.events.empty()) return std::nullopt;
  Spans watched = outages_;
  for (const Span& cause : causes_) watched.push_back({cause.from_s, cause.to_s + kSoonAfterS});
  const auto pause = std::ranges::find_if(
      paused_, [&](const Span& one) { return one.length_s() >= kNotableStallS && touches(watched, one); });
  return pause != paused_.end() ? std::optional(pause->from_s) : std::nullopt;
}

double Service::outage_s(const Span& span) const {
  double longest_s = 0;
  for (const Span& outage : outages_) {
    const bool began_in_it = outage.from_s >= span.from_s - kEarlyStallS;
    if (sharpened(outage, 0).within(span).length_s() > 0)
      longest_s = std::max(longest_s, outage.to_s - (began_in_it ? outage.from_s : span.from_s));
  }
  return longest_s;
}

Recovery Service::recovery_in(const Span& span) const {
  double over_s = span.from_s;
  for (const Span& trouble : trouble_) {
    if (trouble.within(span).length_s() > 0) over_s = trouble.to_s;
  }
  if (over_s == span.from_s && touches(doubtful_, span)) return {span.from_s, std::nullopt, false};
  return {span.from_s, over_s < track_.span().to_s ? std::optional(over_s - span.from_s) : std::nullopt};
}

Recovery Service::recovery_of(const NamedSpan& phase) const {
  std::vector<double> cuts = {phase.span.from_s, phase.span.to_s};
  for (const EventRecord& event : record_.events) {
    for (const double at_s : {event.at_s, event.undo.started_s.value_or(0)}) {
      if (event.round > 0 && at_s > phase.span.from_s && at_s < phase.span.to_s) cuts.push_back(at_s);
    }
  }
  std::ranges::sort(cuts);
  const auto badness = [](const Recovery& one) {
    return std::pair(one.is_known && !one.took_s,
                     one.took_s.value_or(1e-9));  // Unknown is worse than no trouble.
  };
  Recovery worst = recovery_in({cuts[0], cuts[1]});
  for (size_t i = 2; i < cuts.size(); ++i)
    worst = std::ranges::max(worst, recovery_in({cuts[i - 1], cuts[i]}), {}, badness);
  return worst;
}

}  // namespace stoker::mix
