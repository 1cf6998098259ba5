#pragma once

#include "runner/execute.h"
#include "runner/mix/mix_file.h"

namespace stoker::mix {

/// Plans every workload and touches nothing. The evidence has no ranks. Throws a Refusal.
Evidence plan_mix(const Mix& mix, const Environment& environment = {});

/// An `undo` that cannot start leaves its fault in place. It only warns, since an event may make the script.
void warn_of_missing_scripts(const Mix& mix);

/// A mix lists the mounts of all its workloads as its own. Those of other hosts are known once they have run.
void add_mounts(Plan& whole, const Plan& member);

}  // namespace stoker::mix
