#pragma once

#include <vector>

#include "engine/record/evidence.h"
#include "reporting/html/page.h"

namespace stoker::html {

/// Each --probe, the storage stack and the client over time. What stayed at zero has no chart.
std::vector<Chart> charts_under_run(const Evidence& evidence);
/// Those, under a heading.
void add_stack_charts(Page& page, const Evidence& evidence);

}  // namespace stoker::html
