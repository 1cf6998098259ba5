#pragma once

#include "reporting/metrics/search.h"
#include "reporting/metrics/workload_report.h"

namespace stoker::io {

const WorkloadReport& report();
const SubmissionSpec& submission();

// Its parts:
Scorer run_scorer();
Scorer search_scorer();
extern const SearchReport kSearchReport;
/// "4 KiB random reads at depth 32 on 128 GiB"
std::string load_title(const Result& result);

}  // namespace stoker::io
