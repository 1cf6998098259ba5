#pragma once

#include "engine/record/result.h"
#include "reporting/html/page.h"

namespace stoker::html {

/// One timeline with all workloads and events, and the tables of sharing, SLOs and phases.
void add_mix(Page& page, const Result& run, const std::optional<Evidence>& evidence);

}  // namespace stoker::html
