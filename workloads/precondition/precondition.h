#pragma once

#include "workloads/common/workload.h"

namespace stoker::precondition {

/// Fills storage with files to a stated level, and rewrites them until the write rate is steady.
Workload workload();

}  // namespace stoker::precondition
