#pragma once

#include <vector>

#include "reporting/submission/report.h"

// What a system's runs say together of its limits.
namespace stoker {

/// Each system's best figures, as workloads name them, and a line for each of its load curves. None for a
/// system without a curve.
std::vector<ReportSection> envelope_sections(const Report& report);
Json envelope_json(const Report& report);

}  // namespace stoker
