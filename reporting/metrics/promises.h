#pragma once

#include <string>
#include <vector>

#include "engine/record/promise_check.h"

// What `stoker verify` and a mix with events say of the writes that storage acknowledged.
namespace stoker {

inline const FindingKind kDataLost{"data_lost", Effect::fails,
                                   "A write that storage acknowledged is missing, short, stale or wrong."};
inline const FindingKind kUnverified{
    "unverified", Effect::fails,
    "Acknowledged writes could not be read back, or their folder was not found."};

/// Adds the counts to `metrics`, and what must be said of them to `findings`.
void assess_promises(const PromiseCheck& check, Json& metrics, std::vector<Finding>& findings);

/// How many acknowledged writes were read back. Nothing if none was looked for.
std::optional<uint64_t> promises_read_back(const Json& metrics);
/// One line with those counts; empty if the metrics have none.
std::string describe_promises(const Json& metrics);

/// A line for each of the first `most`.
std::string describe_broken(const PromiseCheck& check, size_t most);

}  // namespace stoker
