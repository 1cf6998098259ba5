#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reporting/validation/validate.h"
#include "runner/suite/forecast.h"

namespace stoker::suite {

struct StepOutcome {
  std::string entry;
  std::string step;
  Result result;
  bool kept = false;  ///< from an earlier selection
};

struct SuiteOutcome {
  Verdict verdict = Verdict::pass;
  std::vector<Finding> findings;
  std::vector<StepOutcome> steps;
  std::map<std::string, uint64_t> counts;  ///< that were found for `auto`, by entry
  std::vector<std::string> set_aside;      ///< where the runs that no longer count went
  std::optional<Validation> validation;    ///< nothing if the suite was interrupted
  std::optional<std::string> archive;      ///< only of a suite that did all its steps
};

/// Runs what the suite still lacks, then indexes, validates and archives its tree. An entry that cannot go on
/// does not stop the others. Throws a Refusal, with nothing changed, if the forecast has an obstacle.
SuiteOutcome run_suite(const Suite& suite, const Selection& selection, Launcher& launcher,
                       double assumed_bytes_per_s = kAssumedBytesPerSecond);

}  // namespace stoker::suite
