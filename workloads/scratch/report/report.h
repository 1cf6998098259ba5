#pragma once

#include "reporting/metrics/workload_report.h"

namespace stoker::scratch {

const WorkloadReport& report();
Answer answer_for(const Result& result);

}  // namespace stoker::scratch
