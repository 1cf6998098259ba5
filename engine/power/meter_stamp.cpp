#include <algorithm>
#include <charconv>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/power/meter_time.h"

namespace stoker::power {
namespace {

class StampScanner {
 public:
  explicit StampScanner(std::string_view text) : rest_(text) {}
  bool at_end() const { return rest_.empty(); }

  std::string_view take(std::string_view alphabet, size_t most = std::string_view::npos) {
    const std::string_view taken = rest_.substr(0, std::min(most, rest_.find_first_not_of(alphabet)));
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view digits(size_t most) { return take("0123456789", most); }
  std::string_view letters() { return take("abcdefghijklmnopqrstuvwxyz"); }
  bool skip(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

 private:
  std::string_view rest_;
};

int whole(std::string_view digits) {
  int number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

/// 1 for the first of the three-letter names, or 0.
int position_among(std::string_view names, std::string_view word) {
  const size_t at = word.size() < 3 ? std::string_view::npos : names.find(word.substr(0, 3));
  return at != std::string_view::npos && at % 4 == 0 ? static_cast<int>(at / 4 + 1) : 0;
}

std::optional<double> epoch_seconds(std::string_view text) {
  if (text.size() < 10 || text.find_first_not_of("0123456789.,") != std::string_view::npos)
    return std::nullopt;
  const auto number = parse_number(replace_all(std::string(text), ",", "."));
  for (const double per_second : {1.0, 1e3, 1e6, 1e9}) {
    if (number && *number >= 1e9 * per_second && *number < 4e9 * per_second) return *number / per_second;
  }
  return std::nullopt;
}

bool scan_date(StampScanner& scanner, Stamp& stamp) {
  if (StampScanner ahead = scanner; position_among("mon tue wed thu fri sat sun", ahead.letters()) != 0) {
    ahead.take(", .");
    scanner = ahead;
  }
  if (StampScanner ahead = scanner; ahead.digits(8).size() == 8) {
    const int packed = whole(scanner.digits(8));
    stamp.date = {packed / 10'000, packed / 100 % 100, packed % 100};
    stamp.order = Stamp::Order::year_first;
    return true;
  }
  for (size_t i = 0; i < 3; ++i) {
    const std::string_view separator = i == 0 ? "" : scanner.take("-/., ", 2);
    if (i > 0 && separator.empty()) return false;
    if (separator == "." && stamp.order == Stamp::Order::unknown) stamp.order = Stamp::Order::day_first;
    if (const std::string_view digits = scanner.digits(4); !digits.empty()) {
      stamp.date[i] = whole(digits);
      if (i == 0 && digits.size() == 4) stamp.order = Stamp::Order::year_first;
      if (i == 2 && digits.size() == 2 && stamp.order != Stamp::Order::year_first) stamp.date[2] += 2000;
      for (const char* ordinal : {"st", "nd", "rd", "th"}) scanner.skip(ordinal);
      continue;
    }
    stamp.date[i] = position_among("jan feb mar apr may jun jul aug sep oct nov dec", scanner.letters());
    if (stamp.date[i] == 0 || i == 2) return false;
    if (stamp.order != Stamp::Order::year_first) {
      stamp.order = i == 0 ? Stamp::Order::month_first : Stamp::Order::day_first;
    }
  }
  return true;
}

bool scan_clock(StampScanner& scanner, Stamp& stamp) {
  const std::string_view hours = scanner.digits(2);
  scanner.take(":.", 1);
  const std::string_view minutes = scanner.digits(2);
  scanner.take(":.", 1);
  const int seconds = whole(scanner.digits(2));
  const double fraction =
      scanner.take(".,", 1).empty() ? 0 : parse_number("0." + std::string(scanner.digits(12))).value_or(0);
  int hour = whole(hours);
  if (hours.empty() || minutes.size() != 2 || hour > 23 || whole(minutes) > 59 || seconds > 60) return false;
  scanner.take(" ");
  if (const bool late = scanner.skip("pm") || scanner.skip("p.m.");
      late || scanner.skip("am") || scanner.skip("a.m.")) {
    if (hour > 12) return false;
    hour = hour % 12 + (late ? 12 : 0);
  }
  stamp.clock_s = hour * 3600 + whole(minutes) * 60 + seconds + fraction;
  return true;
}

void scan_zone(StampScanner& scanner, Stamp& stamp) {
  scanner.take(" ");
  stamp.zone = scanner.letters();
  if (stamp.zone == "z" || stamp.zone == "utc" || stamp.zone == "gmt") stamp.utc_offset_s = 0;
  scanner.take(" ");
  const std::string_view sign = scanner.take("+-", 1);
  if (sign.empty()) return;
  const int hours = whole(scanner.digits(2));
  scanner.take(":", 1);
  stamp.utc_offset_s = (sign == "-" ? -60 : 60) * (hours * 60 + whole(scanner.digits(2)));
  scanner.take(" ");
  scanner.letters();
}

}  // namespace

std::optional<Stamp> parse_stamp(std::string_view text) {
  constexpr size_t kShortestStamp = 10;
  constexpr size_t kLongestStamp = 80;
  if (text.size() < kShortestStamp || text.size() > kLongestStamp) return std::nullopt;
  const std::string plain = replace_all(replace_all(lower(text), "\u202F", " "), "\u00A0", " ");
  Stamp stamp;
  stamp.epoch_s = epoch_seconds(trim(plain));
  if (stamp.epoch_s) return stamp;
  StampScanner scanner(trim(plain));
  scanner.skip("'");
  if (!scan_date(scanner, stamp) || scanner.take("t_, ").empty() || !scan_clock(scanner, stamp))
    return std::nullopt;
  scan_zone(scanner, stamp);
  return scanner.at_end() ? std::optional(stamp) : std::nullopt;
}

}  // namespace stoker::power
