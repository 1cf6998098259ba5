#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reporting/catalog/copies.h"
#include "reporting/compare/loads.h"
#include "reporting/compare/ratio.h"
#include "reporting/judge/differences.h"
#include "reporting/metrics/scorer.h"
#include "reporting/system/description.h"

// Systems against the first of them, like with like.
namespace stoker::compare {

/// One system, and every run in its folder.
struct Side {
  std::string name;
  std::string folder;
  std::vector<Result> runs;  ///< oldest first, each once
  std::vector<CopiedRun> copies;
  std::optional<SystemDescription> system;
  std::optional<double> price;
};

/// Refuses a folder that holds no runs, or those of several systems. Sides of one name go by their folders.
std::vector<Side> load_sides(const std::vector<std::string>& folders);

enum class Outcome { better, worse, unclear };
std::string name_of(Outcome outcome);

/// One metric of the other system against the first.
struct Row {
  Metric metric;
  std::string per;  ///< of an efficiency: "per rack unit"; otherwise empty
  Figure base;
  Figure other;
  std::string base_text;  ///< with its unit, after "≥" if it is a lower bound
  std::string other_text;
  Ratio ratio;
  Outcome outcome = Outcome::unclear;
  /// Why it is unclear: too_few_runs, alike, rounding, follows_demand, client_limited, lower_bound,
  /// load_differs, method_changed, same_runs, not_ranked or zero.
  std::string reason;
  std::string note;
  std::string method_change;  ///< what Stoker did differently on the two sides, if it bears on this figure
};

/// A workload that the first system and one other both ran.
struct Match {
  size_t side = 1;  ///< the other
  std::string title;
  Repeats base;
  Repeats other;
  bool same_runs = false;  ///< one side holds nothing but copies of the other's
  std::vector<Difference> tunables;
  LoadDifferences loads;
  std::vector<Row> rows;
};

/// Runs that were not compared.
struct Omission {
  std::string system;
  std::string workload;
  std::string id;
  std::string message;
  std::vector<std::string> runs;

  std::string text() const { return (workload.empty() ? "" : workload + " on ") + system + ": " + message; }
};
STOKER_JSON_CONVERSIONS(Omission);

/// It points into the sides that it was made from.
struct Comparison {
  const std::vector<Side>& sides;
  std::vector<Match> matches;
  std::vector<Omission> omissions;
  /// For each side, how its hardware, software and fill level differ from the first's.
  std::vector<std::vector<Difference>> differences;
  std::string headline;
  std::vector<std::string> advice;  ///< which system suits which job
};

Comparison compare_sides(const std::vector<Side>& sides);

}  // namespace stoker::compare
