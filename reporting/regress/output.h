#pragma once

#include <string>
#include <vector>

#include "reporting/regress/judgement.h"
#include "reporting/text/table.h"

namespace stoker::regress {

// For people.
std::string judgement_text(const Judgement& judgement);
std::string judgement_markdown(const Judgement& judgement);

// For programs.
/// The keys that `stoker regress --json` adds.
Json judgement_json(const Judgement& judgement);
std::string judgement_junit(const Judgement& judgement);
/// For the node exporter's text file collector.
std::string judgement_prometheus(const Judgement& judgement);
/// The past nights of the same series, for `promtool tsdb create-blocks-from openmetrics`.
std::string history_openmetrics(const Judgement& judgement);

// The pieces that the forms share.
/// "CANNOT JUDGE"
std::string status_words(Status status);
/// "steady", "improved", "regression", "drift" or "unknown".
std::string outcome_of(const Row& row);
Table rows_table(const Case& one);
/// The case's message, its cause, then each first bad night with what changed then.
std::vector<std::string> case_lines(const Case& one);
/// What to do next; empty after a pass.
std::string next_step(const Judgement& judgement);
inline constexpr const char* kHowToRead =
    "\"Detects\" is the smallest change for the worse that would be caught in one night.";

}  // namespace stoker::regress
