#include "reporting/metrics/mix/track.h"

#include <algorithm>
#include <cmath>

#include "engine/record/interference.h"
#include "reporting/metrics/merged.h"
#include "reporting/metrics/stall_charge.h"

namespace stoker::mix {
namespace {

Span span_of_phase(const Phase& phase) { return {phase.start_s, phase.start_s + phase.duration_s}; }

}  // namespace

Span Span::within(const Span& other) const {
  return {std::max(from_s, other.from_s), std::min(to_s, other.to_s)};
}

Span span_of(const Stall& stall) { return {stall.start_s, stall.start_s + stall.length_s}; }

Spans joined(Spans spans) {
  std::ranges::sort(spans, {}, &Span::from_s);
  Spans whole;
  for (const Span& span : spans) {
    if (whole.empty() || span.from_s > whole.back().to_s) whole.push_back(span);
    whole.back().to_s = std::max(whole.back().to_s, span.to_s);
  }
  return whole;
}

void Figures::merge(const Figures& other) {
  seen.merge(other.seen);
  active_s += other.active_s;
  accelerator_s += other.accelerator_s;
  longest_stall_s = std::max(longest_stall_s, other.longest_stall_s);
  errors += other.errors;
  errors_s += other.errors_s;
  broken = broken || other.broken;
}

std::optional<double> Figures::per_second(uint64_t count) const {
  return ratio(static_cast<double>(count), active_s);
}

std::optional<double> Figures::au_percent() const {
  const std::optional<double> share = ratio(seen.compute_s, accelerator_s);
  return share ? std::optional(100 * std::min(*share, 1.0)) : std::nullopt;
}

std::optional<double> Figures::latency_s(double share) const {
  return seen.latency.count() > 0 ? std::optional(seen.latency.quantile_s(share)) : std::nullopt;
}

template <typename Add>
void Track::spread(const Span& own, const Add& add) {
  const Span stretch = {span_.from_s + own.from_s, span_.from_s + own.to_s};
  auto slot =
      std::ranges::partition_point(slots_, [&](const Slot& one) { return one.span.to_s <= stretch.from_s; });
  for (; slot != slots_.end() && slot->span.from_s < stretch.to_s; ++slot)
    add(slot->figures, slot->span.within(stretch).length_s());
}

Track::Track(const Evidence& evidence, const Span& span) : span_(span) {
  slot_s_ = static_cast<double>(evidence.series().interval_s);
  while (span.length_s() / slot_s_ > Series::kMostIntervals) slot_s_ *= 2;
  do {
    const double from_s = span.from_s + slot_s_ * static_cast<double>(slots_.size());
    slots_.push_back({{from_s, std::min(from_s + slot_s_, span.to_s)}});
  } while (slots_.back().span.to_s < span.to_s);

  const MixReport& report = mix_report_of(evidence.run.workload);
  comes_in_bursts_ = report.comes_in_bursts;
  comes_in_bursts_ ? add_bursts(evidence) : add_flow(evidence);
  if (report.accelerator_time != nullptr) add_accelerators(report.accelerator_time(evidence));
  add_errors(evidence, report);
  add_break(evidence);
  for (const RankEvidence& rank : evidence.ranks) {
    for (const Stall& stall : rank.stalls) {
      if (stall.start_s >= span.length_s()) continue;
      stalls_.push_back({span.from_s + stall.start_s, stall.length_s});
      // A stall counts from the last completion, which may be just before the event that caused it.
      constexpr double kGraze = 0.1;
      spread(span_of(stall), [&](Figures& figures, double shared_s) {
        if (shared_s > kGraze) figures.longest_stall_s = std::max(figures.longest_stall_s, stall.length_s);
      });
    }
  }
  std::ranges::sort(stalls_, {}, &Stall::start_s);
}

Figures& Track::figures_at(double own_s) {
  return slots_[static_cast<size_t>(std::clamp(own_s / slot_s_, 0.0, static_cast<double>(slots_.size() - 1)))]
      .figures;
}

// A write has reached the storage only when its fsync returns, so a burst's bytes are spread evenly over it.
void Track::add_bursts(const Evidence& evidence) {
  const std::vector<Phase> bursts = merged_phases(evidence);
  for (const Phase& burst : bursts) {
    if (burst.start_s >= span_.length_s() || burst.duration_s <= 0) continue;
    spread(span_of_phase(burst), [&](Figures& figures, double shared_s) {
      const double share = shared_s / burst.duration_s;
      figures.active_s += shared_s;
      figures.seen.read_bytes += std::llround(share * static_cast<double>(burst.read_bytes));
      figures.seen.write_bytes += std::llround(share * static_cast<double>(burst.write_bytes));
    });
    const bool was_cut_short = &burst == &bursts.back() && cause_of_break(evidence);
    if (was_cut_short) continue;
    figures_at(burst.start_s).seen.latency.record(from_seconds(burst.duration_s));
    const double from_s = span_.from_s + burst.start_s;
    bursts_.push_back({{from_s, from_s + burst.duration_s}, burst.write_bytes > burst.read_bytes});
  }
}

void Track::add_flow(const Evidence& evidence) {
  for (const Phase& phase : merged_phases(evidence))
    spread(span_of_phase(phase), [](Figures& figures, double shared_s) { figures.active_s += shared_s; });
  Series series = evidence.series();
  for (size_t i = 0; i < series.intervals.size(); ++i) {
    const double own_s = static_cast<double>(i) * static_cast<double>(series.interval_s);
    add_latencies(static_cast<size_t>(own_s / slot_s_), std::exchange(series.intervals[i].latency, {}));
    if (own_s < span_.length_s()) figures_at(own_s).seen.merge(series.intervals[i]);
  }
  for (const RankEvidence& rank : evidence.ranks) {
    const Series held_back = requests_held_back(evidence, rank);
    for (size_t i = 0; i < held_back.intervals.size(); ++i) {
      const double own_s = static_cast<double>(i) * static_cast<double>(held_back.interval_s);
      if (own_s < span_.length_s()) figures_at(own_s).seen.merge(held_back.intervals[i]);
    }
  }
}

// A latency is recorded when its request ends. Each goes back to the last slot in which it can have arrived,
// so that a failover's slow requests do not count against the phase after it.
void Track::add_latencies(size_t slot, const Histogram& latencies) {
  const double own_s = static_cast<double>(slot) * slot_s_;
  if (latencies.max_s() < slot_s_) {
    if (slot < slots_.size()) slots_[slot].figures.seen.latency.merge(latencies);
    return;
  }
  for (const Histogram::Bucket& bucket : latencies.buckets()) {
    const double arrived_s = own_s - std::floor(bucket.middle_s / slot_s_) * slot_s_;
    if (arrived_s < span_.length_s())
      figures_at(arrived_s).seen.latency.merge(repeated_sample(bucket.middle_s, bucket.count));
  }
}

void Track::add_accelerators(const std::vector<MixReport::AcceleratorTime>& stretches) {
  for (const MixReport::AcceleratorTime& time : stretches) {
    spread({time.from_s, time.to_s},
           [&](Figures& figures, double shared_s) { figures.accelerator_s += time.accelerators * shared_s; });
  }
  // What rounding leaves of a slot that was excused whole.
  constexpr double kNoTime = 1e-6;
  for (Slot& slot : slots_) {
    if (slot.figures.accelerator_s < kNoTime) slot.figures.accelerator_s = 0;
  }
}

void Track::add_errors(const Evidence& evidence, const MixReport& report) {
  IoErrors errors = io_errors_of(evidence);
  if (report.failures != nullptr) {
    for (const auto& [second, count] : report.failures(evidence)) {
      errors.by_second[second] += count;
      errors.spells.push_back({static_cast<double>(second), 1});
    }
  }
  for (const auto& [second, count] : errors.by_second)
    figures_at(static_cast<double>(second)).errors += count;
  Spans spells;
  for (const Stall& spell : errors.spells) spells.push_back(span_of(spell));
  for (const Span& own : joined(std::move(spells))) {
    spread(own, [](Figures& figures, double shared_s) { figures.errors_s += shared_s; });
    const Span spell = Span{span_.from_s + own.from_s, span_.from_s + own.to_s}.within(span_);
    if (spell.length_s() > 0) error_spells_.push_back(spell);
  }
}

void Track::add_break(const Evidence& evidence) {
  if (!cause_of_break(evidence)) return;
  const std::vector<Phase> phases = merged_phases(evidence);
  const double own_s = std::min(phases.empty() ? 0 : span_of_phase(phases.back()).to_s, span_.length_s());
  broke_at_s_ = span_.from_s + own_s;
  ++figures_at(own_s).errors;
  figures_at(own_s).broken = true;
  // The demand did not end with the workload.
  const double accelerators = ratio(figures_in({span_}).accelerator_s, own_s).value_or(0);
  spread({own_s, span_.length_s()}, [&](Figures& figures, double shared_s) {
    figures.broken = true;
    figures.active_s += shared_s;
    figures.accelerator_s += accelerators * shared_s;
  });
}

Figures Track::figures_in(const Spans& spans) const {
  const auto middle = [](const Slot& slot) { return (slot.span.from_s + slot.span.to_s) / 2; };
  Figures sum;
  for (const Span& span : spans) {
    auto slot =
        std::ranges::partition_point(slots_, [&](const Slot& one) { return middle(one) < span.from_s; });
    for (; slot != slots_.end() && middle(*slot) < span.to_s; ++slot) sum.merge(slot->figures);
  }
  return sum;
}

IoErrors io_errors_of(const Evidence& evidence) {
  IoErrors all;
  for (const RankEvidence& rank : evidence.ranks) {
    if (!rank.io_errors.is_object()) continue;
    const auto own = rank.io_errors.get<IoErrors>();
    for (const auto& [second, count] : own.by_second) all.by_second[second] += count;
    all.spells.insert(all.spells.end(), own.spells.begin(), own.spells.end());
    if (all.first.empty()) all.first = own.first;
  }
  return all;
}

Spans paused_spans(const MemberRecord& member) {
  Spans paused;
  for (const RankEvidence& rank : member.together.value().ranks) {
    for (const Stall& pause : pauses_of(rank))
      paused.push_back(span_of({member.start_s + pause.start_s, pause.length_s}));
  }
  return paused;
}

std::vector<NamedSpan> phases_of(const Record& record) {
  std::vector<NamedSpan> phases = {{kFirstPhase, {0, record.duration_s}}};
  for (const EventRecord& event : record.events) {
    if (event.phase.empty()) continue;
    phases.back().span.to_s = event.at_s;
    if (phases.back().span.length_s() <= 0) phases.pop_back();
    phases.push_back({event.phase, {event.at_s, record.duration_s}});
  }
  return phases;
}

Spans windows_of(const Span& span, double window_s) {
  Spans windows;
  const auto count =
      static_cast<int64_t>(std::max(1.0, std::round(span.length_s() / std::max(window_s, 1.0))));
  for (int64_t i = 0; i < count && span.length_s() > 0; ++i) {
    const double from_s = span.from_s + static_cast<double>(i) * window_s;
    windows.push_back({from_s, i + 1 == count ? span.to_s : from_s + window_s});
  }
  return windows;
}

}  // namespace stoker::mix
