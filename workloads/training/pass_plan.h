#pragma once

#include "workloads/training/run_plan.h"

namespace stoker::training {

enum class Pass { epoch, evaluation };

/// Chooses the loader as the reference would, and deals the files. `plan` has its units and folders.
PassPlan plan_pass(Pass pass, const Request& request, const Config& config, const Dataset& dataset,
                   const Plan& plan, uint64_t cores);

}  // namespace stoker::training
