#pragma once

#include <string>
#include <vector>

#include "reporting/explain/explanation.h"
#include "reporting/text/table.h"

namespace stoker::explain {

/// The keys that `stoker explain --json` has under `metrics`.
Json explanation_json(const Explanation& explanation);
std::string explanation_text(const Explanation& explanation);
/// For a report of which this is a part: the sentence, what to check, and the rest in a line each.
std::vector<std::string> explanation_lines(const Explanation& explanation);

// The pieces that the terminal and the page share.
Table fingerprint_table(const Explanation& explanation);
Table moved_table(const Explanation& explanation);
Table rig_table(const Explanation& explanation);
/// Which runs were held against which.
std::string runs_line(const Explanation& explanation);

}  // namespace stoker::explain
