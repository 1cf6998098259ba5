#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reporting/html/page.h"
#include "reporting/metrics/answer.h"
#include "reporting/system/description.h"

// What follows the answer on every kind of page: what it ran on, what was assumed, and which figures are
// which.
namespace stoker::html {

/// The system, its storage and its clients. What the runs share is said once.
Panel rig_panel(const std::vector<const Result*>& runs, const std::optional<SystemDescription>& system = {});
/// The answer's own assumptions, then the plan.
Panel assumptions_panel(const Result& run, const Answer& answer);
/// Measured, projected and predicted.
Panel sources_panel(const Answer& answer);

/// One of the terminal's titles, which begins with this run's, in plain words.
std::string plain_title(const Result& run, const std::string& terminal_title);
/// "lab-1", or "an unnamed system".
std::string system_name(const Result& run);

}  // namespace stoker::html
