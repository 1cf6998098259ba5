#pragma once

#include "reporting/metrics/workload_report.h"

namespace stoker::kvcache {

const WorkloadReport& report();
Answer answer_for(const Result& result);

extern const SearchReport kSearchReport;
const SubmissionSpec& submission();

}  // namespace stoker::kvcache
