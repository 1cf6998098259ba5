#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reporting/explain/explanation.h"
#include "reporting/metrics/storage_trait.h"

// The figures of one pair of runs, before any cause is named.
namespace stoker::explain {

/// Something that took more of the bad runs' time than of the good runs'.
struct Loss {
  Cause cause = Cause::unclear;
  double share = 0;    ///< of the bad runs' time
  std::string clause;  ///< what was seen, with its figures

  /// What it costs if nothing hides it, on the scale of Change::slowdown().
  double slowdown() const;
};

struct Contrast {
  const Pair* pair = nullptr;
  std::string title;
  std::optional<StorageTrait> trait;
  std::string method_change;  ///< for which some figures are left out
  /// Those by which it is slower or faster. A fingerprint's run has only its trait.
  std::vector<Change> figures;
  std::vector<Change> context;     ///< the stack, the probes and whatever else says nothing of speed alone
  std::vector<Loss> disturbances;  ///< the client, a neighbour and stalls
  /// Opens and flushes, as shares of the requests' time. One is missing if the evidence cannot tell.
  std::vector<Loss> operations;
  std::optional<double> request_slowdown;  ///< of the time that requests took for each byte
  bool client_is_limit = false;            ///< in the bad runs
  bool client_was_limit = false;           ///< in the good ones
  double bytes_per_s = 0;                  ///< of the bad runs; 0 if unknown
  double request_bytes = 0;
  double bytes_of_a_flush = 0;  ///< that the page cache may have held until then

  /// The first figure that is worse, and a tail only if no other is. Null if none is.
  const Change* worse_figure() const;
};

Contrast contrast_of(const Pair& pair, const EvidenceSource& evidence);

/// The trait that a run of a fingerprint measures; nothing for any other run.
std::optional<StorageTrait> trait_of(const Result& run);
/// "unloaded latency"
std::string trait_words(StorageTrait::Kind kind);

}  // namespace stoker::explain
