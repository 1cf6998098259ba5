#pragma once

#include "workloads/common/workload.h"

namespace stoker::training {

Workload workload();

/// The requests of `stoker quick`: both models on one B200, shrunk to the budget.
std::vector<Request> quick_requests(const QuickBudget& budget);

}  // namespace stoker::training
