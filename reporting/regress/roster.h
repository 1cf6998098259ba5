#pragma once

#include <vector>

#include "reporting/regress/judgement.h"

namespace stoker::regress {

/// A case for each history that should have run tonight. Those whose newest run is late or flawed come back
/// as cannot_judge, and the rest as passes without rows. Histories that have ended are named in `notes`.
std::vector<Case> open_cases(const Archive& archive, const Baselines& baselines, const Criteria& criteria,
                             std::vector<Finding>& notes);

}  // namespace stoker::regress
