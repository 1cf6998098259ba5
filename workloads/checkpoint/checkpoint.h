#pragma once

#include "workloads/common/workload.h"

namespace stoker::checkpoint {

Workload workload();
const SuiteSupport& suite_support();

}  // namespace stoker::checkpoint
