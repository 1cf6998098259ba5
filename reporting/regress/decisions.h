#pragma once

#include <string>
#include <vector>

#include "reporting/regress/judgement.h"

// What a user may decide about a judgement. Each changes the baselines, and says what it did to each case.
namespace stoker::regress {

/// Makes the new level of each history that regressed or improved its baseline. Its noise is kept.
std::vector<Finding> accept_changes(const Judgement& judgement, Baselines& baselines);

/// Makes the newest sound runs the baseline of each history that has not regressed.
std::vector<Finding> pin_newest(const Judgement& judgement, Baselines& baselines);

/// Stops expecting runs of each history that is stale or missing, until it has another.
std::vector<Finding> retire_late(const Judgement& judgement, Baselines& baselines);

}  // namespace stoker::regress
