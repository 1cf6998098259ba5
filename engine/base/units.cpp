#include "engine/base/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "engine/base/text.h"

namespace stoker {
namespace {

std::string without_grouping(std::string_view text) {
  std::string digits(trim(text));
  if (digits.starts_with('+')) digits.erase(0, 1);
  if (!digits.starts_with('_')) std::erase(digits, '_');
  const auto commas = static_cast<size_t>(std::count(digits.begin(), digits.end(), ','));
  const size_t end = std::min(digits.find('.'), digits.size());
  bool in_threes = commas >= 2 && end > 4 * commas;
  for (size_t group = 1; in_threes && group <= commas; ++group) in_threes = digits[end - 4 * group] == ',';
  // No item of a list is written with a zero first, as the last groups of 2,500,000 are.
  if (in_threes && digits.find(",0") != std::string::npos) std::erase(digits, ',');
  return digits;
}

template <typename T>
std::optional<T> parse_whole_text(const std::string& text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string format_count(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, ",");
  return digits;
}

std::string format_number(double value) {
  const double size = std::abs(value);
  if (size == 0) return "0";
  if (!(size < 1e18) || size < 1e-4) return fmt::format("{:.3g}", value);
  if (size >= 99.95) return (value < 0 ? "-" : "") + format_count(std::llround(size));
  return fmt::format("{:.{}f}", value, 2 - static_cast<int>(std::floor(std::log10(size * 1.0005))));
}

std::string format_bytes(double bytes) {
  if (std::abs(bytes) < 1024) return fmt::format("{:.0f} B", bytes);
  constexpr std::string_view kPrefixes = "KMGTPE";
  size_t prefix = 0;
  for (bytes /= 1024; std::abs(bytes) >= 1024 && prefix + 1 < kPrefixes.size(); bytes /= 1024) ++prefix;
  return fmt::format("{} {}iB", format_number(bytes), kPrefixes[prefix]);
}

std::string format_rate(double bytes_per_s) { return format_bytes(bytes_per_s) + "/s"; }

std::string format_seconds(double seconds) {
  const double size = std::abs(seconds);
  if (size == 0) return "0 s";
  if (size < 0.9995e-3) return format_number(seconds * 1e6) + " µs";
  if (size < 0.9995) return format_number(seconds * 1e3) + " ms";
  if (seconds < 120 || !(seconds < 1e15)) return format_number(seconds) + " s";
  const long long whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", (whole + 30) / 3600, (whole + 30) % 3600 / 60);
}

std::string plural(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}", format_count(count), count == 1 ? std::string(noun) : plural_of(noun));
}

std::string plural_of(std::string_view noun) {
  const bool drops_y = noun.size() > 1 && noun.back() == 'y' && !std::strchr("aeiou", noun[noun.size() - 2]);
  return drops_y ? fmt::format("{}ies", noun.substr(0, noun.size() - 1)) : fmt::format("{}s", noun);
}

std::string comma_advice(std::string_view text) {
  text = trim(text);
  const size_t comma = text.find(',');
  if (comma == std::string_view::npos || !parse_number(text.substr(0, comma))) return {};
  return "This takes one value, not a list. Write it without commas, as in 1500000, 1_500_000 or 1.5.";
}

std::optional<double> parse_number(std::string_view text) {
  const auto value = parse_whole_text<double>(without_grouping(text));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<int64_t> parse_integer(std::string_view text) {
  if (const auto exact = parse_whole_text<int64_t>(without_grouping(text))) return exact;
  // "7.200" is 7200 in much of the world and "7.000" must not pass as 7.
  const size_t point = trim(text).find('.');
  if (point != std::string_view::npos && trim(text).size() == point + 4 &&
      text.find_first_of("eE") == std::string_view::npos) {
    return std::nullopt;
  }
  const auto value = parse_number(text);
  if (!value || *value != std::floor(*value) || std::abs(*value) > 0x1p53) return std::nullopt;
  return static_cast<int64_t>(*value);
}

std::optional<bool> parse_boolean(std::string_view text) {
  const std::string word = lower(trim(text));
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return std::nullopt;
}

}  // namespace stoker
