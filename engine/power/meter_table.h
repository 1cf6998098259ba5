#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/power/meter_time.h"

namespace stoker::power {

/// The readings of a meter's file, without the titles, blank lines and totals around them.
struct MeterTable {
  char delimiter = ',';
  int header_line = 1;
  /// One for each column, joined with a row of units if one follows; empty where the file has none.
  std::vector<std::string> names;
  /// A date and a time of day may be two columns; otherwise these are the same one.
  size_t date_column = 0;
  size_t clock_column = 0;
  /// Whether each value follows its own label, as in SPEC PTDaemon's "Time,...,Watts,...".
  bool is_labelled = false;
  std::vector<Stamp> stamps;
  std::vector<std::vector<std::string>> rows;  ///< one for each stamp, and each as wide as `names`
};

/// Finds the delimiter, the time and the header. No rows if no line has a time. Throws a Refusal.
MeterTable read_meter_table(std::string_view text, const std::string& file);

/// "-", "n/a", an empty cell and the like.
bool is_missing_mark(std::string_view cell);

}  // namespace stoker::power
