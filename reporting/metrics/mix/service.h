#pragma once

#include "reporting/metrics/slo.h"

namespace stoker::mix {

/// When the first event came that may have changed anything; the mix's end if none did.
double healthy_until_s(const Record& record);

/// How long one workload took to get over something.
struct Recovery {
  double from_s = 0;
  std::optional<double> took_s;  ///< 0 if there was no trouble; nothing if it never did, or is not known to
  bool is_known = true;          ///< false without a healthy level to hold it against
};

/// When one workload of a mix was out of service, and when below its healthy rate or above its healthy
/// latency.
class Service {
 public:
  /// `tracks` are those of all the record's members.
  Service(const Record& record, const std::vector<Track>& tracks, size_t member,
          const std::vector<Slo>& slos);

  /// In time order, none touching another. Outages are among them.
  const Spans& trouble() const { return trouble_; }
  /// Whether it was at work in the span, and all is known to have been well.
  bool was_untroubled(const Span& span) const;
  /// Whether the client stood still in the span. Its rates and latencies of that time are not judged.
  bool was_paused(const Span& span) const;
  /// When the first pause began that may have hidden an outage, or a part of one.
  std::optional<double> blind_from_s() const;

  /// The longest time in which its I/O stalled or failed, of those that touch the span. It counts from the
  /// span's start at the soonest, and may reach past its end.
  double outage_s(const Span& span) const;
  /// From the span's start until the last trouble that touched it was over.
  Recovery recovery_in(const Span& span) const;
  /// The same, but the worst of its rounds if an event repeats in it.
  Recovery recovery_of(const NamedSpan& phase) const;

 private:
  void find_outages(const MemberRecord& member);
  void find_trouble(const std::vector<Track>& tracks, size_t member, const std::vector<Slo>& slos);
  /// Figures are kept by the second, but events and outages have exact times.
  Span sharpened(Span span, double grain_s) const;

  const Record& record_;
  const Track& track_;
  double healthy_until_s_;
  Spans causes_;
  Spans paused_;
  Spans outages_;
  Spans trouble_;
  Spans doubtful_;
};

}  // namespace stoker::mix
