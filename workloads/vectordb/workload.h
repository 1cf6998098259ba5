#pragma once

#include "workloads/common/workload.h"

namespace stoker::vectordb {

Workload workload();
const SuiteSupport& suite_support();

}  // namespace stoker::vectordb
