#pragma once

#include "workloads/common/workload.h"

namespace stoker::kvcache {

Workload workload();
const SuiteSupport& suite_support();

}  // namespace stoker::kvcache
