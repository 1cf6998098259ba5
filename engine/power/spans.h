#pragma once

#include <optional>
#include <vector>

#include "engine/record/power_evidence.h"

namespace stoker::power {

struct Reading {
  double time_s = 0;
  std::optional<double> watts;  ///< nothing if the source was asked and did not know
};

/// The median time between readings, which are in order; 0 if there are fewer than two.
double usual_interval(const std::vector<Reading>& readings);

/// Each reading holds until the next. If that is more than 2.5 intervals away it holds for one interval,
/// and the rest is a gap: watts are never made up for a time when nobody was looking.
std::vector<PowerSpan> hold_readings(const std::vector<Reading>& readings, double interval_s);

/// Merges touching neighbours until at most `most` are left or none touch. Energy, peak and gaps are kept.
void thin_spans(std::vector<PowerSpan>& spans, size_t most = 20'000);

}  // namespace stoker::power
