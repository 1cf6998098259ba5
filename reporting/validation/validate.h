#pragma once

#include <string>

#include "reporting/validation/checklist.h"

namespace stoker {

struct Validation {
  Checklist checklist;
  size_t runs = 0;
  size_t submitted_runs = 0;  ///< closed and open ones
  /// `fail` if a line failed; otherwise `invalid` if there was no closed or open run to judge.
  Verdict verdict = Verdict::pass;
  std::vector<Finding> findings;
};

/// Judges the runs at or under `folder` from their saved files alone. A rule over a set of runs or over an
/// organisation's tree is judged if the whole of that lies within the folder. Refuses a folder without runs.
Validation validate_tree(const std::string& folder);

/// The same, as if these runs' folders were the only ones under `folder`.
Validation validate_runs(const std::string& folder, const std::vector<std::string>& run_folders);

/// The lines, and what they come to.
std::string describe_validation(const Validation& validation, bool all_rules);

}  // namespace stoker
