#pragma once

#include "engine/record/verdict.h"
#include "reporting/sizing/upgrades.h"

namespace stoker::sizing {

enum class Measure { count, number, percent, bytes, bytes_per_s, seconds, money };

/// One figure of the answer.
struct Line {
  std::string section;
  std::string key;  ///< a dotted path under `metrics`
  std::string label;
  Measure measure;
  std::optional<Figure> figure;  ///< nothing if the plan does not say enough
};

struct Estimate {
  std::vector<Line> lines;
  std::vector<UpgradeStep> upgrades;
  std::vector<Finding> findings;  ///< where the system falls short of the demand
};

Estimate estimate(const Design& design);

}  // namespace stoker::sizing
