#include "engine/power/meter_time.h"

#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace stoker::power {
namespace {

using Order = Stamp::Order;

Order date_order(const std::vector<Stamp>& stamps, const Value& setting, const std::string& file) {
  if (setting) return setting.one_of({"dmy", "mdy"}) == "dmy" ? Order::day_first : Order::month_first;
  const Stamp* open = nullptr;
  for (const Stamp& stamp : stamps) {
    if (stamp.epoch_s || stamp.order != Order::unknown) continue;
    if (stamp.date[0] > 12) return Order::day_first;
    if (stamp.date[1] > 12) return Order::month_first;
    if (open == nullptr && stamp.date[0] != stamp.date[1]) open = &stamp;
  }
  if (open == nullptr) return Order::day_first;  // Either order gives the same dates.
  throw Refusal(
      fmt::format("{}:{}: the date {:02}/{:02}/{} is ambiguous: does the day or the month come first?", file,
                  open->line, open->date[0], open->date[1], open->date[2]),
      "Add ,dates=dmy or ,dates=mdy after the file's name.");
}

absl::CivilSecond civil_time(const Stamp& stamp, Order column_order, const std::string& file) {
  const Order order = stamp.order == Order::unknown ? column_order : stamp.order;
  const auto [a, b, c] = stamp.date;
  const int year = order == Order::year_first ? a : c;
  const int month = order == Order::month_first ? a : b;
  const int day = order == Order::year_first ? c : order == Order::day_first ? a : b;
  const absl::CivilDay date(year, month, day);
  if (date.month() != month || date.day() != day || year < 1970) {
    throw Refusal(
        fmt::format("{}:{}: there is no day {} of month {} in {}.", file, stamp.line, day, month, year),
        "Correct the date, or give the order with ,dates=dmy or ,dates=mdy.");
  }
  return absl::CivilSecond(date) + static_cast<int64_t>(stamp.clock_s);
}

absl::TimeZone zone_of(const Value& setting, bool says_utc) {
  if (!setting) return says_utc ? absl::UTCTimeZone() : absl::LocalTimeZone();
  const std::string name = setting.text();
  if (same_name(name, "local")) return absl::LocalTimeZone();
  const auto example = parse_stamp("2000-01-01 00:00:00 " + name);
  if (example && example->utc_offset_s) return absl::FixedTimeZone(*example->utc_offset_s);
  absl::TimeZone zone;
  if (!absl::LoadTimeZone(name, &zone)) {
    setting.refuse(fmt::format("names no time zone: '{}'.", printable(name)),
                   "Write UTC, an offset such as +02:00, or a name such as Europe/Berlin.");
  }
  return zone;
}

/// When the clocks go back an hour comes twice, and only the order of the rows tells which is meant.
double local_seconds(absl::CivilSecond civil, const absl::TimeZone& zone, std::optional<double> previous,
                     const std::string& place) {
  const absl::TimeZone::TimeInfo moment = zone.At(civil);
  const auto first = static_cast<double>(absl::ToUnixSeconds(moment.pre));
  if (moment.kind == absl::TimeZone::TimeInfo::UNIQUE) return first;
  if (moment.kind == absl::TimeZone::TimeInfo::REPEATED && previous) {
    return first >= std::floor(*previous) ? first : static_cast<double>(absl::ToUnixSeconds(moment.post));
  }
  throw Refusal(fmt::format("{}: the clocks changed at {}, so that time is ambiguous.", place,
                            absl::FormatCivilTime(civil)),
                "Give the meter's offset from UTC after the file's name, as in ,tz=+01:00.");
}

}  // namespace

std::vector<double> resolve_stamps(const std::vector<Stamp>& stamps, const Value& settings, bool says_utc,
                                   const std::string& file) {
  const Order order = date_order(stamps, settings["dates"], file);
  const bool zone_is_given = static_cast<bool>(settings["tz"]);
  const absl::TimeZone zone = zone_of(settings["tz"], says_utc);
  const bool newest_first = !stamps.empty() && !stamps.front().epoch_s && !stamps.back().epoch_s &&
                            civil_time(stamps.front(), order, file) > civil_time(stamps.back(), order, file);
  std::vector<double> times(stamps.size());
  std::optional<double> previous;
  for (size_t step = 0; step < stamps.size(); ++step) {
    const size_t i = newest_first ? stamps.size() - 1 - step : step;
    const Stamp& stamp = stamps[i];
    const double fraction = stamp.clock_s - std::floor(stamp.clock_s);
    if (stamp.epoch_s) {
      times[i] = *stamp.epoch_s;
    } else if (stamp.utc_offset_s) {
      times[i] =
          static_cast<double>(civil_time(stamp, order, file) - absl::CivilSecond() - *stamp.utc_offset_s) +
          fraction;
    } else {
      const std::string place = fmt::format("{}:{}", file, stamp.line);
      if (!stamp.zone.empty() && !zone_is_given) {
        throw Refusal(
            fmt::format("{}: the zone '{}' is ambiguous, as such abbreviations are.", place, stamp.zone),
            "Name it after the file's name, as in ,tz=America/Chicago or ,tz=+01:00.");
      }
      times[i] = local_seconds(civil_time(stamp, order, file), zone, previous, place) + fraction;
    }
    previous = times[i];
  }
  return times;
}

}  // namespace stoker::power
