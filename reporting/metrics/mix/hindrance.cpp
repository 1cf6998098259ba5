#include "reporting/metrics/mix/hindrance.h"

#include <algorithm>

#include "reporting/metrics/mix/slo_judge.h"

namespace stoker::mix {
namespace {

/// The windows that a pause touches, and the one after them, in which its backlog is served.
Spans spoilt_by_pauses(const Record& record, const MemberRecord& member) {
  Spans spoilt;
  for (const Span& pause : paused_spans(member))
    spoilt.push_back({pause.from_s - 1.5 * record.window_s, pause.to_s + 2.5 * record.window_s});
  return joined(std::move(spoilt));
}

bool lies_within(const Json& missed, const Spans& spans) {
  return std::ranges::any_of(spans, [&](const Span& span) {
    return lookup_number(missed, "from_s") >= span.from_s && lookup_number(missed, "to_s") <= span.to_s;
  });
}

}  // namespace

Hindrance hindrance_in_mix(const Record& record, const MemberRecord& member) {
  Company company;
  for (const MemberRecord& each : record.members) company.runs.push_back(&each.together.value());
  // A rebuild or a scrub that an event starts is what the mix is to measure.
  company.expects_traffic = std::ranges::any_of(
      record.events, [](const EventRecord& event) { return event.run.started_s.has_value(); });
  return hindrance_of(member.together.value(), false, company);
}

bool hindrance_explains(const Record& record, const MemberRecord& member, const Slo& slo,
                        const Json& verdict) {
  // Stalls have the pauses taken out already, and no client makes the storage answer with an error.
  if (slo.metric == Slo::Measure::stall || slo.metric == Slo::Measure::errors) return false;
  Hindrance hindrance = hindrance_in_mix(record, member);
  if (hindrance.findings.empty()) return false;
  const Spans spoilt = spoilt_by_pauses(record, member);
  const Json& missed = lookup(verdict, "missed");
  if (std::all_of(missed.begin(), missed.end(), [&](const Json& span) { return lies_within(span, spoilt); }))
    return true;
  // A pause excuses nothing far from it.
  if (!spoilt.empty() || slo.unit() != Unit::seconds) hindrance.delay_s = 0;
  const auto worst =
      lookup_number(verdict, lookup(verdict, "worst_window").is_null() ? "value" : "worst_window");
  if (!worst) return false;
  return slo.is_floor ? hindrance.explains_rate(*worst, slo.limit)
                      : hindrance.explains_latency(*worst, slo.limit);
}

}  // namespace stoker::mix
