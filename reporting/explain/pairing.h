#pragma once

#include <string>
#include <vector>

#include "reporting/explain/explanation.h"

// Which runs are held against which.
namespace stoker::explain {

/// One operand of `stoker explain`: a run's folder, a tree, or a tree's night as `TREE@2026-07-21`.
struct Operand {
  std::string text;
  std::vector<Result> named;         ///< oldest first; never empty
  std::vector<Result> fingerprints;  ///< all that its system's tree holds
};

/// Refuses what holds no runs, or those of several systems.
Operand load_operand(const std::string& text);

/// The bad side's newest run of each configuration, against the good side's usual ones, and the fingerprints
/// that were taken before them. Empty if both name the same runs. Refuses sides that share no workload.
std::vector<Pair> pair_up(const Operand& good, const Operand& bad);

/// Adds the fingerprints that belong to the runs of `pairs`, from among each side's candidates. A run's is
/// the last that began before it on the same storage, unless that was many hours earlier.
void add_fingerprints(std::vector<Pair>& pairs, const Runs& good_candidates, const Runs& bad_candidates);

/// The last few that are like the newest sound one, or like the newest if none is sound. There must be one.
Runs usual_among(Runs runs);

bool is_of_fingerprint(const Result& run);

}  // namespace stoker::explain
