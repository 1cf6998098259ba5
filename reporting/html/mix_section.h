#pragma once

#include "engine/record/result.h"
#include "reporting/html/page.h"
#include "reporting/metrics/metric.h"

namespace stoker::html {

/// One timeline with all workloads and events, and the tables of sharing, SLOs and phases.
void add_mix(Page& page, const Result& run, const std::optional<Evidence>& evidence);

/// Whether the tables of phases have it, so that it needs no tile.
bool is_of_mix_phase(const Result& run, const Metric& metric);

}  // namespace stoker::html
