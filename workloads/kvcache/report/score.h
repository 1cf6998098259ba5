#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "engine/record/finding.h"
#include "reporting/metrics/scorer.h"
#include "workloads/kvcache/report/evidence.h"

namespace stoker {

inline const FindingKind kTargetMissed{"target_missed", Effect::fails,
                                       "A first token missed a target that the user set."};
inline const FindingKind kObjectsEvicted{"evicted", Effect::informs,
                                         "The KV cache reached its capacity, and evicted objects."};
inline const FindingKind kCapacityLimited{"capacity_limited", Effect::informs,
                                          "Writes waited for room in the KV cache."};

}  // namespace stoker

namespace stoker::kvcache {

Scorer scorer();

/// Whether option "1", "2" or "3" of the run had the reference's model, mode and settings, at any scale.
bool is_reference_option(const Result& result, const std::string& number);

// What follows is shared by the scorer's files.

/// One option's records, one for each client and trial, and how rule 6.3.4 combines them.
struct OptionTrials {
  std::vector<TrialRecord> records;
  TrialRecord total;
  int trials = 0;

  uint64_t clients() const { return records.size() / trials; }
  /// The sum over clients and the mean over trials.
  double sum_then_mean(const std::function<double(const TrialRecord&)>& figure) const;
  /// The same, of a count ÷ each trial's time.
  std::optional<double> rate(const std::function<uint64_t(const TrialRecord&)>& count) const;
  /// The worst of each client's own P95 in each trial.
  std::optional<double> worst_p95_s(const std::function<const Histogram&(const TrialRecord&)>& latency) const;
};
std::map<int, OptionTrials> trials_by_option(const Evidence& evidence);

/// The option's entry in the reference's summary.json.
Json reference_aggregates(int number, const OptionTrials& option);
/// The figures of rule 6.3.4.5 in such an entry, under the keys of an option's metrics.
Json headline_of_aggregates(const Json& aggregates);
std::vector<SavedFile> reference_files(const Evidence& evidence, const Result& result);

Tables describe_run(const Result& result);
/// "120 reads, mean 32.0 MiB": what an option's read latency is of. Empty for a run of the reference's.
std::string reads_behind(const Json& option);
std::string headline(const Result& result);

std::string title(const Result& result);
std::vector<Qualifier> qualifiers(const Result& result);
std::vector<Part> parts(const Result& result);

}  // namespace stoker::kvcache
