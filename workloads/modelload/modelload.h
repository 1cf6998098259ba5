#pragma once

#include "workloads/common/workload.h"

namespace stoker::modelload {

Workload workload();

}  // namespace stoker::modelload
