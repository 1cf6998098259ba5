#pragma once

#include "engine/run/job.h"
#include "workloads/training/config.h"

namespace stoker::training {

std::unique_ptr<Job> plan_training(const Request& request, const Config& config, const Site& site);

}  // namespace stoker::training
