#pragma once

#include <optional>
#include <string>

#include "engine/record/result.h"
#include "reporting/html/opening.h"
#include "reporting/system/description.h"

namespace stoker::html {

/// A run's state as a badge. What spoils a what-if run's figures takes the place of its verdict.
struct Badge {
  std::string words;
  Tone tone;
};
Badge badge_of(const Result& run);

/// "What-if run on lab-1, 2026-07-21 09:13, 2 min 5 s; 8 × b200, 7,200 files"
std::string run_byline(const Result& run);

/// Everything about one run, below its question and answer, which the caller gives.
void add_run(Page& page, const Result& run, const Answer& answer,
             const std::optional<SystemDescription>& system, bool names_rig);

}  // namespace stoker::html
