#pragma once

#include "reporting/metrics/workload_report.h"

namespace stoker::vectordb {

const WorkloadReport& report();
Answer answer_for(const Result& result);

extern const SearchReport kSearchReport;
extern const MixReport kMixReport;
extern const TradeOff kRecallAgainstRate;
const SubmissionSpec& submission();

}  // namespace stoker::vectordb
