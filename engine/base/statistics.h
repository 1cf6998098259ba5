#pragma once

#include <span>

namespace stoker {

// Each gives 0 for too few values.
double mean(std::span<const double> values);
double median(std::span<const double> values);
/// Divides by n, as the reference's summaries do.
double population_deviation(std::span<const double> values);
/// Divides by n − 1.
double sample_deviation(std::span<const double> values);

}  // namespace stoker
