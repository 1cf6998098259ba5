#pragma once

#include "runner/mix/stage.h"

namespace stoker::mix {

/// Makes the data, runs each workload alone and then all together with the events, and saves one run.
/// Throws a Refusal if nothing ran; a mix that broke is a result with the verdict `error`.
Execution execute_mix(const Mix& mix, Stage& stage);
Execution execute_mix(const Mix& mix, LiveFeed* live);

}  // namespace stoker::mix
