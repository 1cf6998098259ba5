#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/record/io_errors.h"
#include "reporting/metrics/mix_report.h"

// A workload's evidence laid on the mix's clock, so that any stretch of time can be asked for its figures.
namespace stoker::mix {

struct Span {
  double from_s = 0;
  double to_s = 0;

  double length_s() const { return to_s > from_s ? to_s - from_s : 0; }
  Span within(const Span& other) const;
};
using Spans = std::vector<Span>;

Span span_of(const Stall& stall);
/// Spans in time order, with those that touch made one.
Spans joined(Spans spans);

/// What a workload did in some stretch of time.
struct Figures {
  Interval seen;             ///< requests count where they arrived
  double active_s = 0;       ///< without the pauses between bursts, epochs or trials
  double accelerator_s = 0;  ///< in which accelerators could have computed, summed over them
  double longest_stall_s = 0;
  uint64_t errors = 0;
  double errors_s = 0;  ///< for how long requests were failing
  bool broken = false;  ///< the workload had ended on an error by the end of this stretch

  void merge(const Figures& other);
  /// Over the active time; nothing if there was none.
  std::optional<double> per_second(uint64_t count) const;
  std::optional<double> bytes_per_s() const { return per_second(seen.read_bytes + seen.write_bytes); }
  std::optional<double> au_percent() const;
  std::optional<double> latency_s(double share) const;
};

class Track {
 public:
  struct Slot {
    Span span;
    Figures figures;
  };

  struct Burst {
    Span span;
    bool writes = false;
  };

  /// `span` is when the workload was to run.
  Track(const Evidence& evidence, const Span& span);

  const Span& span() const { return span_; }
  /// A second each, or more in a run of over an hour.
  const std::vector<Slot>& slots() const { return slots_; }
  const std::vector<Stall>& stalls() const { return stalls_; }
  /// When requests were failing, in time order.
  const Spans& error_spells() const { return error_spells_; }
  bool comes_in_bursts() const { return comes_in_bursts_; }
  /// Those that began in its time and finished.
  const std::vector<Burst>& bursts() const { return bursts_; }
  std::optional<double> broke_at_s() const { return broke_at_s_; }

  /// Of the slots whose middles are in the spans.
  Figures figures_in(const Spans& spans) const;

 private:
  /// `own_s` counts from the workload's start. What comes after its end goes to the last slot.
  Figures& figures_at(double own_s);
  /// Calls `add` with each slot's figures and the seconds that it shares with the stretch.
  template <typename Add>
  void spread(const Span& own, const Add& add);

  void add_bursts(const Evidence& evidence);
  void add_flow(const Evidence& evidence);
  void add_latencies(size_t slot, const Histogram& latencies);
  void add_accelerators(const std::vector<MixReport::AcceleratorTime>& stretches);
  void add_errors(const Evidence& evidence, const MixReport& report);
  void add_break(const Evidence& evidence);

  Span span_;
  double slot_s_ = 1;
  std::vector<Slot> slots_;
  std::vector<Stall> stalls_;
  Spans error_spells_;
  bool comes_in_bursts_ = false;
  std::vector<Burst> bursts_;
  std::optional<double> broke_at_s_;
};

/// Those of all its ranks, with the spells of each.
IoErrors io_errors_of(const Evidence& evidence);
/// When any of a workload's ranks stood still, on the mix's clock.
Spans paused_spans(const MemberRecord& member);

struct NamedSpan {
  std::string name;
  Span span;
};
/// The whole mix, cut at each event that names a phase.
std::vector<NamedSpan> phases_of(const Record& record);

/// Windows start afresh with each phase; a rest of under half a window joins the one before it.
Spans windows_of(const Span& span, double window_s);

}  // namespace stoker::mix
