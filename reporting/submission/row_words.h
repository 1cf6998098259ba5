#pragma once

#include <string>
#include <vector>

#include "reporting/catalog/run_set.h"

// How runs and sets of them ended, in words for people.
namespace stoker {

/// Its verdict, or "broken".
std::string run_state(const Result& run);
/// The same, but a pass is put as it stands: "pass", "measured", "pass, at least", "from cache".
std::string run_status(const Result& run);
/// A few words for what voids a run's figures, such as "from cache". Empty if there are none for it.
std::string void_words(const Result& run);
/// The status of the worst run that counts, or "broken" or "incomplete".
std::string row_status(const RunSet& set);

/// Why the figures of these runs may not be the storage's. Null if nothing says so.
const Finding* worst_finding(const std::vector<const Result*>& runs);

/// "1 of its 3 runs did not pass. 20260721_091309: AU is ...". Empty unless there are several, and one did
/// not.
std::string describe_shortfall(const std::vector<const Result*>& runs);
/// "2 older runs, of which 1 failed or was invalid". Empty if the set leaves none out.
std::string describe_older_runs(const RunSet& set);

}  // namespace stoker
