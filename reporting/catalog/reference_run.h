#pragma once

#include <optional>
#include <string>

#include "engine/record/result.h"

namespace stoker {

/// The run that the reference left in this folder, or nothing if none of its files is there.
/// Throws a Refusal if its summary.json is damaged or holds no figures.
std::optional<Result> read_reference_run(const std::string& run_folder);

/// The recall of a vector summary, which the reference writes as a number or as a block.
std::optional<double> summary_recall(const Json& summary);

}  // namespace stoker
