#pragma once

#include "reporting/metrics/mix/service.h"

namespace stoker::mix {

/// Holds one workload to its objectives: over the whole run, in each phase and in each window.
class SloJudge {
 public:
  SloJudge(const Record& record, const Track& track, const Service& service, std::vector<Slo> slos);

  /// For each: `{slo, met, value, worst_window, windows, missed_windows, missed: [{from_s, to_s}], phases}`.
  Json verdicts() const;

  /// Those that an event began while the workload ran.
  bool follows_event(const NamedSpan& phase) const;

 private:
  Json judge(const Slo& slo) const;
  Json judge_recovery(const Slo& slo) const;

  const Record& record_;
  const Track& track_;
  const Service& service_;
  std::vector<Slo> slos_;
  std::vector<NamedSpan> phases_;
};

/// The windows that missed an objective which was in force, each up to its last bad second.
Spans missed_seconds(const Record& record, const Track& track, const std::vector<Slo>& slos);
/// `[{from_s, to_s}]`, of the first hundred.
Json spans_json(const Spans& spans);

}  // namespace stoker::mix
