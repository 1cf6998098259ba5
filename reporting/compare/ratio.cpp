#include "reporting/compare/ratio.h"

#include <algorithm>
#include <cmath>

#include "engine/base/json.h"
#include "engine/base/statistics.h"
#include "reporting/judge/student.h"

namespace stoker::compare {
namespace {

/// None if any value has none.
std::vector<double> logarithms(std::vector<double> values) {
  if (std::any_of(values.begin(), values.end(), [](double value) { return value <= 0; })) return {};
  for (double& value : values) value = std::log(value);
  return values;
}

/// The least number of runs on each side whose interval would be narrower than `reach` each way.
int runs_to_resolve(double variances, double reach, double risk, size_t so_far) {
  int runs = static_cast<int>(so_far) + 1;
  while (runs < kMostRunsAdvised &&
         student_limit(risk / 2, 2.0 * runs - 2) * std::sqrt(variances / runs) >= reach) {
    ++runs;
  }
  return runs;
}

}  // namespace

double Figure::centre() const {
  const std::vector<double> logs = logarithms(runs);
  const bool all_equal = std::adjacent_find(runs.begin(), runs.end(), std::not_equal_to()) == runs.end();
  return logs.empty() || all_equal ? mean(runs) : std::exp(mean(logs));
}

Ratio estimate_ratio(const Figure& base, const Figure& other, double least_change, double risk) {
  const std::optional<double> value = ratio(other.centre(), base.centre());
  Ratio result{.value = value};
  const std::vector<double> a = logarithms(base.repeats());
  const std::vector<double> b = logarithms(other.repeats());
  if (!value || *value <= 0 || a.empty() || b.empty()) return result;
  if (a.size() < 2 || b.size() < 2) {
    result.runs_needed = kAdvisedRuns;
    return result;
  }
  const auto count_a = static_cast<double>(a.size());
  const auto count_b = static_cast<double>(b.size());
  const double error_a = std::pow(sample_deviation(a), 2) / count_a;
  const double error_b = std::pow(sample_deviation(b), 2) / count_b;
  double margin = 0;
  if (error_a + error_b > 1e-24) {
    const double freedom = std::pow(error_a + error_b, 2) /
                           (error_a * error_a / (count_a - 1) + error_b * error_b / (count_b - 1));
    margin = std::min(student_limit(risk / 2, freedom) * std::sqrt(error_a + error_b), 20.0);
  }
  result.low = *value * std::exp(-margin);
  result.high = *value * std::exp(margin);

  const double distance = std::abs(std::log(*value));
  const double matters = std::log1p(least_change);
  if (distance > margin && distance >= matters) {
    result.direction = *value > 1 ? 1 : -1;
  } else if (distance + margin < matters) {
    result.alike = true;
  } else {
    result.runs_needed = runs_to_resolve(error_a * count_a + error_b * count_b,
                                         distance >= matters ? distance : matters - distance, risk,
                                         std::min(base.runs.size(), other.runs.size()));
  }
  return result;
}

}  // namespace stoker::compare
