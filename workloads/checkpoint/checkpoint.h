#pragma once

#include "workloads/common/workload.h"

namespace stoker::checkpoint {

Workload workload();

}  // namespace stoker::checkpoint
