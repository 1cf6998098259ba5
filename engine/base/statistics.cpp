#include "engine/base/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace stoker {

double mean(std::span<const double> values) {
  return values.empty()
             ? 0
             : std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double median(std::span<const double> values) {
  if (values.empty()) return 0;
  std::vector<double> sorted(values.begin(), values.end());
  std::sort(sorted.begin(), sorted.end());
  return (sorted[(sorted.size() - 1) / 2] + sorted[sorted.size() / 2]) / 2;
}

double population_deviation(std::span<const double> values) {
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return values.empty() ? 0 : std::sqrt(squares / static_cast<double>(values.size()));
}

double sample_deviation(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  return count < 2 ? 0 : population_deviation(values) * std::sqrt(count / (count - 1));
}

}  // namespace stoker
