#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/value.h"

// Dates and times as meters and spreadsheets spell them.
namespace stoker::power {

/// A time as it was written. What it means may depend on the rest of its column.
struct Stamp {
  enum class Order { year_first, day_first, month_first, unknown };

  std::optional<double> epoch_s;  ///< if set, the rest is not
  std::array<int, 3> date{};      ///< in the order written
  Order order = Order::unknown;
  double clock_s = 0;  ///< since midnight
  std::optional<int> utc_offset_s;
  std::string zone;  ///< an abbreviation such as "CST", which fixes no offset
  int line = 0;
};

/// Nothing unless the text is a date with a time of day, or seconds (or ms, µs, ns) since 1970.
std::optional<Stamp> parse_stamp(std::string_view text);

/// Seconds since 1970 for each of a file's stamps, which are oldest or newest first. The settings `dates`
/// and `tz` settle what the stamps leave open; without `tz`, the zone is UTC if `says_utc`, else this host's.
/// Throws a Refusal that asks, rather than guess between two dates or two hours.
std::vector<double> resolve_stamps(const std::vector<Stamp>& stamps, const Value& settings, bool says_utc,
                                   const std::string& file);

}  // namespace stoker::power
