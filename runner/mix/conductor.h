#pragma once

#include "runner/execute.h"
#include "runner/mix/mix_file.h"

namespace stoker::mix {

/// Makes the data, runs each workload alone and then all together with the events, and saves one run.
/// Throws a Refusal if nothing ran; a mix that broke is a result with the verdict `error`.
Execution execute_mix(const Mix& mix);

}  // namespace stoker::mix
