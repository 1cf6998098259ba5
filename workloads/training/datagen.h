#pragma once

#include "engine/run/job.h"
#include "workloads/training/config.h"

namespace stoker::training {

std::unique_ptr<Job> plan_datagen(const Request& request, const Config& config, const Site& site);

Task<Removed> clean_dataset(Session& session, const Claim& claim);

}  // namespace stoker::training
