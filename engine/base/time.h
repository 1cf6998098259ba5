#pragma once

#include <chrono>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

namespace stoker {

using Duration = std::chrono::nanoseconds;
/// A moment on the monotonic clock, or on a virtual one. Never comparable between hosts.
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, Duration>;

inline Duration from_seconds(double seconds) { return Duration(std::llround(seconds * 1e9)); }
constexpr double to_seconds(Duration duration) { return static_cast<double>(duration.count()) / 1e9; }

/// Seconds since 1970 on the wall clock. For labels only: durations come from the monotonic clock.
double unix_time();

/// "2026-07-21T09:13:09.771508Z"
std::string iso_time(double unix_seconds);

/// "20260721_091309" in UTC, so that folder names keep their order when the clocks go back.
std::string folder_stamp(double unix_seconds);

/// Reads what iso_time() or folder_stamp() wrote. A time without a zone is taken as UTC.
std::optional<double> parse_time(std::string_view text);

}  // namespace stoker
