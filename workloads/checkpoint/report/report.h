#pragma once

#include "reporting/metrics/workload_report.h"

namespace stoker::checkpoint {

const WorkloadReport& report();
Answer answer_for(const Result& result);
const SubmissionSpec& submission();

}  // namespace stoker::checkpoint
