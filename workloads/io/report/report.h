#pragma once

#include "reporting/metrics/search.h"
#include "reporting/metrics/workload_report.h"

namespace stoker::io {

inline const FindingKind kSmallData{"small_data", Effect::informs,
                                    "The data is so small that a cache in the storage could hold it."};

const WorkloadReport& report();
Answer answer_for(const Result& result);
const SubmissionSpec& submission();

// Its parts:
Scorer run_scorer();
Scorer search_scorer();
extern const SearchReport kSearchReport;
/// "4 KiB random reads at depth 32 on 128 GiB"
std::string load_title(const Result& result);

}  // namespace stoker::io
