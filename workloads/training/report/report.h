#pragma once

#include "reporting/metrics/workload_report.h"

namespace stoker::training {

const WorkloadReport& report();
Answer answer_for(const Result& result);

extern const SearchReport kSearchReport;
extern const MixReport kMixReport;
const SubmissionSpec& submission();

}  // namespace stoker::training
