#include "reporting/html/axis.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/time.h"
#include "engine/base/units.h"
#include "reporting/judge/flaw.h"

namespace stoker::html {
namespace {

constexpr double kSecondsADay = 86400;

/// The multiple of a unit in which an axis counts.
struct Multiple {
  double size = 1;
  std::string name;
};

Multiple multiple_for(Unit unit, double greatest) {
  if (unit == Unit::percent) return {1, "%"};
  if (unit == Unit::seconds) {
    if (greatest >= 3 * 3600) return {3600, "h"};
    if (greatest >= 600) return {60, "min"};
    if (greatest >= 1) return {1, "s"};
    if (greatest >= 1e-3) return {1e-3, "ms"};
    return greatest >= 1e-6 ? Multiple{1e-6, "µs"} : Multiple{1e-9, "ns"};
  }
  if (unit != Unit::bytes && unit != Unit::bytes_per_s) {
    if (greatest >= 1e7) return {1e6, "millions"};
    return greatest >= 1e5 ? Multiple{1e3, "thousands"} : Multiple{};
  }
  constexpr std::array kNames = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
  size_t power = 0;
  while (power + 1 < kNames.size() && greatest >= 2 * std::pow(1024.0, power + 1)) ++power;
  return {std::pow(1024.0, power), std::string(kNames[power]) + (unit == Unit::bytes ? "" : "/s")};
}

/// 1, 2 or 5 times a power of ten that cuts the span into at most six parts.
double round_step(double span) {
  const double power = std::pow(10, std::floor(std::log10(span / 6)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (span / (factor * power) <= 6) return factor * power;
  }
  return 10 * power;
}

std::string tick_text(double value) {
  return value >= 1000 && value < 1e15 && value == std::round(value)
             ? format_count(static_cast<uint64_t>(value))
             : fmt::format("{:.6g}", value + 0.0);
}

}  // namespace

bool Ruler::can_show(const Axis& axis, double value) {
  constexpr double kYear3000 = 3.25e10;
  if (axis.scale == Axis::Scale::date) return value >= 0 && value < kYear3000;
  return std::abs(value) < 1e30 && (axis.scale != Axis::Scale::logarithmic || value > 1e-30);
}

Ruler::Ruler(const Axis& axis, const std::vector<double>& values, bool snug)
    : axis_(axis), title_(axis.label) {
  bool first = true;
  for (const double value : values) {
    if (!can_show(axis, value)) continue;
    low_ = first ? value : std::min(low_, value);
    high_ = first ? value : std::max(high_, value);
    first = false;
  }
  switch (axis.scale) {
    case Axis::Scale::logarithmic:
      if (first) low_ = 1;
      lay_logarithmic();
      break;
    case Axis::Scale::date:
      lay_dates();
      break;
    case Axis::Scale::percentile:
      lay_percentiles();
      break;
    case Axis::Scale::named:
      lay_names();
      break;
    default:
      lay_linear(snug);
  }
}

void Ruler::lay_linear(bool snug) {
  const double greatest = high_;
  if (axis_.scale == Axis::Scale::fitted) {
    const double room = std::max((high_ - low_) * 0.08, std::abs(high_) * 0.01);
    low_ = low_ >= 0 ? std::max(low_ - room, 0.0) : low_ - room;
    high_ += room;
  } else {
    low_ = std::min(low_, 0.0);
  }
  if (axis_.unit == Unit::percent && greatest <= 100) high_ = std::min(high_, 100.0);
  if (axis_.unit == Unit::fraction && greatest <= 1) high_ = std::min(high_, 1.0);
  if (high_ - low_ < 1e-30) high_ = low_ + 1;

  const Multiple multiple = multiple_for(axis_.unit, high_);
  if (!multiple.name.empty()) title_ += (title_.empty() ? "" : ", ") + multiple.name;
  double step = round_step((high_ - low_) / multiple.size);
  if (axis_.scale == Axis::Scale::whole) step = std::max(step, 1 / multiple.size);
  const double stride = step * multiple.size;
  const double first = std::floor(low_ / stride + 1e-9);
  const double last = snug ? std::floor(high_ / stride + 1e-9) : std::ceil(high_ / stride - 1e-9);
  low_ = first * stride;
  if (!snug) high_ = last * stride;
  for (int i = 0; i <= static_cast<int>(last - first); ++i) {
    ticks_.push_back({(first + i) * stride, tick_text((first + i) * step)});
  }
}

void Ruler::lay_logarithmic() {
  const int first = static_cast<int>(std::floor(std::log10(low_)));
  const int last = std::max(static_cast<int>(std::ceil(std::log10(high_))), first + 1);
  low_ = std::pow(10, first);
  high_ = std::pow(10, last);
  const auto add = [&](double value) {
    const Multiple multiple =
        axis_.unit == Unit::seconds ? multiple_for(axis_.unit, std::min(value * 1.001, 1.0)) : Multiple{};
    ticks_.push_back(
        {value, tick_text(value / multiple.size) + (multiple.name.empty() ? "" : " ") + multiple.name});
  };
  for (int power = first; power <= last; power += 1 + (last - first) / 8) {
    add(std::pow(10, power));
    if (last - first > 2 || power == last) continue;
    add(2 * std::pow(10, power));
    add(5 * std::pow(10, power));
  }
}

void Ruler::lay_names() {
  constexpr size_t kMostTicks = 8;
  low_ = -0.5;
  high_ = static_cast<double>(axis_.names.size()) - 0.5;
  for (size_t i = 0; i < axis_.names.size(); i += 1 + (axis_.names.size() - 1) / kMostTicks)
    ticks_.push_back({static_cast<double>(i), axis_.names[i]});
}

void Ruler::lay_dates() {
  const double room = std::max((high_ - low_) * 0.02, 1.0);
  low_ = std::max(low_ - room, 0.0);
  high_ += room;
  const double span = high_ - low_;
  double step = 0;
  for (const double candidate : {1.0, 5.0, 15.0, 60.0, 300.0, 900.0, 3600.0, 3 * 3600.0, 12 * 3600.0,
                                 kSecondsADay, 2 * kSecondsADay, 7 * kSecondsADay, 14 * kSecondsADay}) {
    if (step == 0 && span / candidate <= 6) step = candidate;
  }
  if (step == 0) step = std::ceil(span / 5 / kSecondsADay) * kSecondsADay;
  const double first = std::ceil(low_ / step) * step;
  for (int i = 0; first + i * step <= high_; ++i) {
    const std::string time = iso_time(first + i * step);
    ticks_.push_back({first + i * step, step < 60                   ? time.substr(11, 8)
                                        : step < kSecondsADay       ? time.substr(11, 5)
                                        : span < 300 * kSecondsADay ? time.substr(5, 5)
                                                                    : time.substr(0, 7)});
  }
}

void Ruler::lay_percentiles() {
  low_ = 0;
  high_ = std::clamp(high_, 1.0, 9.0);
  ticks_.push_back({std::log10(2.0), "P50"});
  for (int nines = 1; nines <= high_; ++nines)
    ticks_.push_back({static_cast<double>(nines), describe(nines)});
}

double Ruler::position(double value) const {
  const double share = axis_.scale == Axis::Scale::logarithmic
                           ? std::log(std::max(value, low_) / low_) / std::log(high_ / low_)
                           : (value - low_) / (high_ - low_);
  return std::isnan(share) ? 0 : std::clamp(share, 0.0, 1.0);
}

std::string Ruler::describe(double value) const {
  if (axis_.scale == Axis::Scale::named) return axis_.names.at(static_cast<size_t>(value));
  if (axis_.scale == Axis::Scale::date) return short_time(value);
  if (axis_.scale == Axis::Scale::percentile) return fmt::format("P{:.9g}", 100 - std::pow(10, 2 - value));
  return format_figure(value, axis_.unit);
}

}  // namespace stoker::html
