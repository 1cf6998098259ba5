#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/record/result.h"

// Saved runs along time, for a spreadsheet or a plot. What is unknown is an empty cell.
namespace stoker {

/// A row for each second of each rank. It warns of runs that have no evidence, and refuses if none has.
std::string csv_by_second(const std::vector<Result>& runs);
/// A row for each measurement, with the metrics that `regress` follows.
std::string csv_by_night(const std::vector<Result>& runs);

/// Whether the header is that of either.
bool is_timeline_header(std::string_view header);

}  // namespace stoker
