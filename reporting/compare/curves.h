#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reporting/compare/comparison.h"

// Two systems' load curves, laid over each other.
namespace stoker::compare {

/// One system's latency at a load.
struct LatencyAtLoad {
  std::optional<double> p50_s;
  std::optional<double> p99_s;
  bool at_most = false;  ///< the load is under its curve's lightest, whose figures these are
};

struct Overlay {
  struct EqualLoad {
    double load_per_s;
    LatencyAtLoad base;
    LatencyAtLoad other;
  };
  struct EqualTail {
    double p99_s;
    /// The most load that each kept up with inside it; 0 if none.
    double base_per_s;
    double other_per_s;
  };
  std::string unit;
  std::vector<EqualLoad> equal_loads;  ///< those that the slower system kept up with
  std::vector<EqualTail> equal_tails;
};

/// Means over the repeats. Nothing unless both sides have curves, of one load and by one method.
std::optional<Overlay> overlay_of(const Match& match);

/// Each with a caption. None for a match without an overlay.
Tables overlay_tables(const Comparison& comparison, const Match& match);
/// For all matches.
Json overlays_json(const Comparison& comparison);
/// Says what the slower side adds to the other's latency, as remote storage does to a local drive's.
void advise_on_curves(Comparison& comparison, size_t side);

}  // namespace stoker::compare
