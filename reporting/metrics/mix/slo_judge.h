#pragma once

#include "reporting/metrics/slo.h"

namespace stoker::mix {

/// Holds one workload to its objectives: over the whole run, in each phase and in each window.
class SloJudge {
 public:
  SloJudge(const Record& record, const Track& track, std::vector<Slo> slos);

  /// For each: `{slo, met, value, worst_window, windows, missed_windows, missed: [{from_s, to_s}], phases}`.
  Json verdicts() const;

  /// From a phase's start until the last trouble that touched it was over: a stall of a second or more, an
  /// error, or a miss of an objective that was in force. Nothing if it lasted to the workload's end.
  std::optional<double> recovery_s(const NamedSpan& phase) const;
  /// Those that an event began while the workload ran.
  bool follows_event(const NamedSpan& phase) const;

 private:
  Spans windows_for(const Slo& slo) const;
  Spans find_trouble() const;
  Json judge(const Slo& slo) const;
  Json judge_recovery(const Slo& slo) const;

  const Track& track_;
  std::vector<Slo> slos_;
  std::vector<NamedSpan> phases_;
  double window_s_;
  Spans trouble_;  ///< in time order, none touching another
};

/// Spans in time order, with those that touch made one.
Spans joined(Spans spans);

}  // namespace stoker::mix
