#pragma once

#include <string>
#include <vector>

#include "reporting/html/opening.h"
#include "reporting/submission/report.h"

// Many runs as one summary of each system.
namespace stoker::html {

/// If the run is the newest of a set, the one that the set answers for: its worst.
const Result* worst_of_its_set(const Report& report, const Result* run);
/// What a report says of one of its runs. That is unknown if the run's set has lost a file.
Answer answer_in(const Report& report, const Result& run);

struct SystemSummary {
  struct Entry {
    const Result* run;
    Answer answer;
  };
  std::string name;
  std::optional<SystemDescription> description;
  std::vector<Entry> entries;  ///< the most telling run of each load, by topic

  /// What it does, and how many of the answers do not hold at full size.
  std::string sentences() const;
};

/// `newest` has one run for each configuration, oldest first.
std::vector<SystemSummary> summarize_systems(const Report& report, const std::vector<const Result*>& newest);

/// Its answers, its watts, the topics that no run measured, and what it ran on.
void add_summary(Page& page, const SystemSummary& summary);

}  // namespace stoker::html
