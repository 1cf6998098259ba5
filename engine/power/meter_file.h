#pragma once

#include <string_view>

#include "engine/power/source.h"
#include "engine/record/power_evidence.h"

namespace stoker::power {

/// All of a meter's log, with an origin of 0. Throws a Refusal that names the file, the line and the fix.
PowerTrace parse_meter_log(std::string_view bytes, const Source& source);
PowerTrace read_meter_file(const Source& source);
/// The same while the logger runs: a last line that has no end yet is left out.
PowerTrace read_growing_meter_file(const Source& source);

/// Throws what that would, unless the logger has only just begun and has no readings yet.
void check_meter_file(const Source& source);

/// The part of a whole log that touches a run. If none does, its `problem` says what the log covers.
PowerTrace clip_trace(const PowerTrace& log, double from_unix_s, double to_unix_s);

}  // namespace stoker::power
