#pragma once

#include "runner/execute.h"
#include "runner/mix/mix_file.h"

namespace stoker::mix {

/// Plans every workload and touches nothing. The evidence has no ranks. Throws a Refusal.
Evidence plan_mix(const Mix& mix, const Environment& environment = {});

}  // namespace stoker::mix
