#pragma once

#include <string>

#include "reporting/explain/explanation.h"
#include "reporting/html/page.h"

namespace stoker::html {

std::string explain_page(const explain::Explanation& explanation);

/// For a page of which the explanation is a part: its figures, and the timelines of its most telling runs.
void add_evidence_of(Page& page, const explain::Explanation& explanation);

}  // namespace stoker::html
