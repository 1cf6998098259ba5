#pragma once

#include <vector>

#include "engine/base/value.h"
#include "engine/record/result.h"

namespace stoker::power {

/// Scores saved runs again with the meter files of a --power flag. For each run that they overlap, they
/// replace the sources of their scope that it recorded. No file of a run changes.
/// Throws a Refusal if a file cannot be read, or overlaps no run.
void attach_meter_files(const Value& flag, std::vector<Result>& runs);

}  // namespace stoker::power
