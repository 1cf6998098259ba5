#pragma once

#include "workloads/common/workload.h"

namespace stoker::training {

struct Config;

Workload workload();
const SuiteSupport& suite_support();

// The parts of workload():
std::unique_ptr<Job> plan_datagen(const Config& config, const Site& site);
std::unique_ptr<Job> plan_training(const Request& request, const Config& config, const Site& site);
std::unique_ptr<search::Strategy> make_search(const Request& search, const search::Planner& planner);
Task<Removed> clean_dataset(Session& session, const Claim& claim);
/// Both models on one B200, shrunk to the budget.
std::vector<Request> quick_requests(const QuickBudget& budget);

}  // namespace stoker::training
