#include "engine/base/quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker {
namespace {

/// What one of a unit is worth. Without a factor the unit is unknown, or else ambiguous.
struct UnitReading {
  std::optional<double> factor;
  bool ambiguous = false;
};
constexpr UnitReading kAmbiguousUnit{.ambiguous = true};

std::string_view examples_of(Dimension dimension) {
  switch (dimension) {
    case Dimension::bytes:
      return "Write a size such as 16 GB or 16 GiB (Gb, GB and GiB all differ).";
    case Dimension::bytes_per_s:
      return "Write a rate such as 10 GB/s, 10 GiB/s, 100 Gb/s or 100 GbE (Gb, GB and GiB all differ).";
    case Dimension::seconds:
    case Dimension::latency:
      return "Write a time such as 130 us, 2 ms, 90 s, 30 min or 2 h.";
    case Dimension::percent:
      return "Write a percentage such as 90%.";
    case Dimension::per_second:
      return "Write a rate such as 5000/s.";
    case Dimension::plain:
      break;
  }
  return "Write a number such as 3 or 2.5, without a unit.";
}

/// Removes a prefix such as "G" or "Gi" from the front of the unit, and returns its worth.
double take_unit_prefix(std::string_view& unit) {
  const size_t power = unit.empty() ? std::string_view::npos : std::string_view("kmgtp").find(lower(unit)[0]);
  if (power == std::string_view::npos) return 1;
  const bool binary = lower(unit.substr(1)).starts_with('i');
  unit.remove_prefix(binary ? 2 : 1);
  return std::pow(binary ? 1024.0 : 1000.0, static_cast<double>(power + 1));
}

/// The bytes in "GB", "GiB", "Gbit" and the like.
UnitReading read_amount_unit(std::string_view unit, bool bits_allowed) {
  const bool lower_case = unit == lower(unit);
  const double prefix = take_unit_prefix(unit);
  const std::string word = lower(unit);
  if (unit == "B" || word == "byte" || word == "bytes") return {prefix};
  // A rate in "gb" may be bits or bytes, and so may a size in "Gb". Nobody gives a size in "gb" of bits.
  if (unit == "b")
    return bits_allowed == lower_case ? kAmbiguousUnit : UnitReading{bits_allowed ? prefix / 8 : prefix};
  if (word == "bit" || word == "bits") return bits_allowed ? UnitReading{prefix / 8} : UnitReading{};
  return unit.empty() ? kAmbiguousUnit : UnitReading{};
}

UnitReading read_rate_unit(std::string_view unit) {
  const std::string word = lower(unit);
  if (word == "gbe" || word == "gige") return {1e9 / 8};
  if (unit.ends_with("BPS")) return kAmbiguousUnit;
  for (const std::string_view ending : {"/s", "/sec", "/second", "ps"}) {
    if (!word.ends_with(ending)) continue;
    return read_amount_unit(unit.substr(0, unit.size() - ending.size()), true);
  }
  return {.ambiguous = read_amount_unit(unit, true).ambiguous};
}

UnitReading read_time_unit(std::string_view word) {
  // The micro sign and Greek mu look alike.
  constexpr std::pair<const char*, double> kUnits[] = {{"ns", 1e-9},
                                                       {"us µs μs", 1e-6},
                                                       {"ms", 1e-3},
                                                       {"s sec second seconds", 1},
                                                       {"m min minute minutes", 60},
                                                       {"h hour hours", 3600},
                                                       {"d day days", 86400}};
  for (const auto& [names, seconds] : kUnits) {
    if (std::ranges::count(split(names, " "), word) > 0) return {seconds};
  }
  return {};
}

UnitReading read_count_rate_unit(std::string_view word) {
  for (const std::string_view known :
       {"", "/s", "qps", "iops", "ops/s", "queries/s", "requests/s", "samples/s", "tokens/s"}) {
    if (word == known) return {1};
  }
  return {};
}

UnitReading read_unit(const std::string& unit, Dimension dimension) {
  const std::string word = lower(unit);
  switch (dimension) {
    case Dimension::bytes:
      return read_amount_unit(unit, false);
    case Dimension::bytes_per_s:
      return read_rate_unit(unit);
    case Dimension::seconds:
      return read_time_unit(word);
    case Dimension::latency:
      return word == "m" ? kAmbiguousUnit : read_time_unit(word);
    case Dimension::percent:
      return unit == "%" || word == "percent" ? UnitReading{1} : UnitReading{};
    case Dimension::per_second:
      return read_count_rate_unit(word);
    case Dimension::plain:
      break;
  }
  return word.empty() ? UnitReading{1} : UnitReading{};
}

/// Removes "4 x" from the front of the text, and returns the count.
double take_count(std::string_view& text) {
  for (const std::string_view sign : {"x", "X", "*", "×"}) {
    const size_t at = text.find(sign);
    const auto count = at == std::string_view::npos ? std::nullopt : parse_integer(text.substr(0, at));
    if (!count || *count < 1) continue;
    text = trim(text.substr(at + sign.size()));
    return static_cast<double>(*count);
  }
  return 1;
}

std::optional<double> number_or_quantity(std::string_view text, Dimension dimension) {
  const auto bare = parse_number(text);
  return bare ? bare : parse_quantity(text, dimension).value;
}

}  // namespace

ParsedQuantity parse_quantity(std::string_view text, Dimension dimension) {
  const auto refused = [shown = printable(trim(text).substr(0, 80)), dimension](std::string_view why) {
    return ParsedQuantity{{}, fmt::format("'{}' {}.", shown, why), std::string(examples_of(dimension))};
  };
  const std::string plain = normalize_text(text);
  std::string_view rest = trim(plain);
  const double count = take_count(rest);
  const size_t number_end = rest.find_last_of("0123456789.") + 1;
  const auto number = parse_number(rest.substr(0, number_end));
  if (!number) {
    ParsedQuantity unread = refused("is not a figure");
    if (const std::string advice = comma_advice(rest); !advice.empty()) unread.fix = advice;
    return unread;
  }
  if (*number < 0) return refused("is negative");

  const std::string unit = replace_all(std::string(rest.substr(number_end)), " ", "");
  if (unit.empty() && dimension != Dimension::plain && dimension != Dimension::per_second) {
    return refused("has no unit");
  }
  const UnitReading reading = read_unit(unit, dimension);
  if (reading.ambiguous) return refused("has an ambiguous unit");
  if (!reading.factor) return refused("has the wrong unit");
  const double value = count * *number * *reading.factor;
  if (value > 1e24) return refused("is too large");
  return {.value = value};
}

std::optional<uint64_t> parse_bytes(std::string_view text) {
  const auto bytes = number_or_quantity(text, Dimension::bytes);
  if (!bytes || *bytes < 0 || *bytes >= 0x1p63) return std::nullopt;
  return static_cast<uint64_t>(std::llround(*bytes));
}

std::optional<double> parse_seconds(std::string_view text) {
  constexpr double kLongest = 1e9;  // Sums of such times still fit the clock's 64 bits of nanoseconds.
  const auto seconds = number_or_quantity(text, Dimension::seconds);
  return seconds >= 0 && seconds <= kLongest ? seconds : std::nullopt;
}

double quantity(const Value& value, Dimension dimension) {
  if (!value) value.refuse("is missing.", std::string(examples_of(dimension)));
  const ParsedQuantity parsed = parse_quantity(value.text(), dimension);
  if (!parsed.value) value.refuse("cannot be read: " + parsed.problem, parsed.fix);
  return *parsed.value;
}

double positive_quantity(const Value& value, Dimension dimension) {
  const double figure = quantity(value, dimension);
  if (figure < 1e-12) value.refuse("must be above 0.", "Raise it.");
  return figure;
}

std::string format_decimal_bytes(double bytes) {
  if (std::abs(bytes) < 999.5) return fmt::format("{:.0f} B", bytes);
  constexpr std::string_view kPrefixes = "kMGTPE";
  size_t prefix = 0;
  for (bytes /= 1000; std::abs(bytes) >= 999.5 && prefix + 1 < kPrefixes.size(); bytes /= 1000) ++prefix;
  return fmt::format("{} {}B", format_number(bytes), kPrefixes[prefix]);
}

std::string format_decimal_rate(double bytes_per_s) { return format_decimal_bytes(bytes_per_s) + "/s"; }

}  // namespace stoker
