#pragma once

#include "workloads/common/workload.h"

namespace stoker::scratch {

Workload workload();

}  // namespace stoker::scratch
