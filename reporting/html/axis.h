#pragma once

#include <string>
#include <vector>

#include "reporting/text/figures.h"

namespace stoker::html {

struct Axis {
  enum class Scale {
    from_zero,
    fitted,  ///< spans only the values, to show small changes
    whole,   ///< from zero, with ticks at whole numbers
    logarithmic,
    date,        ///< seconds since 1970
    percentile,  ///< the number of nines: 2 is P99
    named,       ///< 0, 1, 2 and so on, which stand for `names`
  };
  std::string label;
  Unit unit = Unit::count;
  Scale scale = Scale::from_zero;
  std::vector<std::string> names;
};

/// An axis laid over some values: its range, its ticks at round numbers, and its unit.
class Ruler {
 public:
  struct Tick {
    double value;
    std::string label;
  };

  /// With `snug`, the range ends at the greatest value instead of the next tick.
  Ruler(const Axis& axis, const std::vector<double>& values, bool snug);

  /// False for NaN, infinities, and what a logarithm cannot take.
  static bool can_show(const Axis& axis, double value);

  /// From 0 to 1; values beyond the range sit at its ends.
  double position(double value) const;
  const std::vector<Tick>& ticks() const { return ticks_; }
  /// "Read rate, MiB/s"
  const std::string& title() const { return title_; }
  /// One value with its unit, for a tooltip.
  std::string describe(double value) const;

 private:
  void lay_linear(bool snug);
  void lay_logarithmic();
  void lay_dates();
  void lay_names();
  void lay_percentiles();

  Axis axis_;
  double low_ = 0;
  double high_ = 1;
  std::vector<Tick> ticks_;
  std::string title_;
};

}  // namespace stoker::html
