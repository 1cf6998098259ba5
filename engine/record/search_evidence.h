#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/record/verdict.h"

namespace stoker::search {

// The kinds of probe:
inline constexpr const char* kRecall = "recall";        ///< tries one list size
inline constexpr const char* kRamp = "ramp";            ///< no compute, at a rising depth
inline constexpr const char* kSaturated = "saturated";  ///< no compute, at the best depth
inline constexpr const char* kProbe = "probe";          ///< tries one load
inline constexpr const char* kConfirm = "confirm";      ///< tries it for longer

/// What is kept of one of a search's runs.
struct Probe {
  std::string kind;
  uint64_t load =
      0;  ///< accelerators, query clients or users; without compute, accelerators' worth of readers
  bool passed = false;
  std::optional<double> value;  ///< AU in percent, queries a second or tokens a second
  /// After a short epoch, whose prefetch flatters AU: the most that the reads could keep up.
  std::optional<double> sustained_au_percent;
  std::optional<double> bytes_per_s;
  Json latency_s;                       ///< a latency_summary() of what the search is held to
  std::optional<double> open_share;     ///< of the time that reads took
  std::optional<double> request_bytes;  ///< the mean of what the store was asked for
  std::optional<double> recall;
  std::optional<uint64_t> list;
  bool client_limited = false;
  bool invalid = false;                ///< by its scorer's verdict
  std::vector<Finding> findings;       ///< its scorer's
  std::optional<std::string> refusal;  ///< why the client could not start it
  Json workload;                       ///< what else the workload's own report needs of the run

  std::optional<double> p99_s() const { return lookup_number(latency_s, "p99"); }
  bool tries_load() const { return kind == kProbe || kind == kConfirm; }
};
STOKER_JSON_CONVERSIONS(Probe);

/// Rank 0's RankEvidence::workload. The ranks' phases are those of all probes, one after another.
struct SearchEvidence {
  int format_version = 1;
  std::vector<Probe> probes;
  uint64_t confirmed = 0;  ///< the load that stands; 0 if none passed
  uint64_t step = 1;       ///< loads are multiples of this
  uint64_t ceiling = 0;    ///< the most that could be tried
  std::string ceiling_by;  ///< "flag", "dataset" or "slots"
  bool saturated = false;  ///< whether more readers stopped raising the rate
};
STOKER_JSON_CONVERSIONS(SearchEvidence);

}  // namespace stoker::search
