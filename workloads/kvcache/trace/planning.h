#pragma once

#include "workloads/kvcache/trace/survey.h"

namespace stoker::kvcache::trace {

/// A trace's plan, and what its job needs of the planning.
struct Planned {
  Scenario scenario;
  Spec spec;
  Survey survey;
  Plan plan;
};

Planned plan_trace(const Request& request, const Site& site, const KvSettings& settings);

}  // namespace stoker::kvcache::trace
