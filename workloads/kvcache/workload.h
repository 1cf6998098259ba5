#pragma once

#include "workloads/common/workload.h"

namespace stoker::kvcache {

Workload workload();

}  // namespace stoker::kvcache
