#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stoker {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;
inline constexpr uint64_t kTiB = 1024 * kGiB;

constexpr uint64_t divide_up(uint64_t value, uint64_t divisor) { return (value + divisor - 1) / divisor; }
constexpr uint64_t round_up(uint64_t value, uint64_t step) { return divide_up(value, step) * step; }

std::string format_number(double value);      ///< three significant digits: "0.162", "95.8", "17,476"
std::string format_count(uint64_t count);     ///< "1,170,301"
std::string format_bytes(double bytes);       ///< "956 GiB"
std::string format_rate(double bytes_per_s);  ///< "5.90 GiB/s"
std::string format_seconds(double seconds);   ///< "130 µs", "2.17 s", "1 h 12 min"
/// "1 file", "7,200 files".
std::string plural(uint64_t count, std::string_view noun);
/// "files", "copies".
std::string plural_of(std::string_view noun);

/// For a number that was refused for its commas: how to write it. Empty for any other text.
std::string comma_advice(std::string_view text);

// Each parser takes the whole text or nothing. Digits may be grouped by '_'. Commas are taken only where they
// can mean nothing else, as in "1,000,000": "1,024" may be a decimal, and "100,200,400" a list.
std::optional<double> parse_number(std::string_view text);    ///< finite: "0.162", "1e6"
std::optional<int64_t> parse_integer(std::string_view text);  ///< "7200", "7_200", "1e6"
std::optional<bool> parse_boolean(std::string_view text);     ///< true, yes, on, 1 and their opposites
/// "4096", "8 GiB", "1.5GB". A bit unit ("Gb") or a bare prefix ("8G") is ambiguous, and refused.
std::optional<uint64_t> parse_bytes(std::string_view text);
/// "90" (seconds), "2ms", "1.5 min", "24h".
std::optional<double> parse_seconds(std::string_view text);

}  // namespace stoker
