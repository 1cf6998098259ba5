#include "reporting/metrics/rate_drop.h"

#include <cmath>
#include <numeric>

#include "engine/base/statistics.h"

namespace stoker {
namespace {

/// The split at which one step down explains the most variance.
std::optional<size_t> best_step_down(std::span<const double> rates) {
  constexpr size_t kShortestSide = kFewestRatesForDrop / 2;
  const double total = std::accumulate(rates.begin(), rates.end(), 0.0);
  std::optional<size_t> best;
  double best_gain = 0;
  double before = 0;
  for (size_t split = 1; split + kShortestSide <= rates.size(); ++split) {
    before += rates[split - 1];
    const size_t rest = rates.size() - split;
    const double fall = before / split - (total - before) / rest;
    const double gain = fall * fall * split * rest;
    if (split < kShortestSide || fall <= 0 || gain <= best_gain) continue;
    best = split;
    best_gain = gain;
  }
  return best;
}

}  // namespace

std::optional<size_t> find_rate_drop(std::span<const double> rates) {
  constexpr double kMostLeft = 0.8;
  // High, because the split was chosen from many and neighbouring seconds are not independent.
  constexpr double kStandardErrors = 5;
  const std::optional<size_t> split = best_step_down(rates);
  if (!split) return std::nullopt;
  const auto before = rates.first(*split);
  const auto after = rates.subspan(*split);
  const double spread = std::sqrt((std::pow(population_deviation(before), 2) * before.size() +
                                   std::pow(population_deviation(after), 2) * after.size()) /
                                  (rates.size() - 2));
  const double error = spread * std::sqrt(1.0 / before.size() + 1.0 / after.size());
  const bool large = mean(after) < kMostLeft * mean(before) && median(after) < kMostLeft * median(before);
  const bool lasting = median(after.last((after.size() + 1) / 2)) < kMostLeft * median(before);
  const bool clear = mean(before) - mean(after) > kStandardErrors * error;
  return large && lasting && clear ? split : std::nullopt;
}

}  // namespace stoker
