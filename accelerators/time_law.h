#pragma once

#include "engine/base/random.h"
#include "engine/base/time.h"

namespace stoker {

/// How long something takes: a fixed time, or one of DLIO's distributions. All figures are seconds.
struct TimeLaw {
  enum class Kind { fixed, normal, uniform, gamma, exponential, poisson };
  Kind kind = Kind::fixed;
  double mean = 0;
  /// The normal law's deviation, the uniform law's width or the gamma law's shape.
  double spread = 0;

  /// As in DLIO, a negative draw counts as its opposite.
  Duration draw(Random& random) const;
};

}  // namespace stoker
