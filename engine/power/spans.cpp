#include "engine/power/spans.h"

#include <algorithm>

namespace stoker::power {

double usual_interval(const std::vector<Reading>& readings) {
  std::vector<double> steps;
  for (size_t i = 1; i < readings.size(); ++i) steps.push_back(readings[i].time_s - readings[i - 1].time_s);
  if (steps.empty()) return 0;
  const auto middle = steps.begin() + static_cast<std::ptrdiff_t>(steps.size() - 1) / 2;
  std::nth_element(steps.begin(), middle, steps.end());
  return *middle;
}

std::vector<PowerSpan> hold_readings(const std::vector<Reading>& readings, double interval_s) {
  constexpr double kLongestHold = 2.5;
  std::vector<PowerSpan> spans;
  for (size_t i = 0; i < readings.size(); ++i) {
    const auto& [time, watts] = readings[i];
    const bool next_is_near =
        i + 1 < readings.size() && readings[i + 1].time_s - time <= kLongestHold * interval_s;
    const double end = next_is_near ? readings[i + 1].time_s : time + interval_s;
    if (watts && end > time) spans.push_back({time, end, *watts, *watts});
  }
  return spans;
}

void thin_spans(std::vector<PowerSpan>& spans, size_t most) {
  while (spans.size() > most) {
    std::vector<PowerSpan> merged;
    for (size_t i = 0; i < spans.size(); ++i) {
      const PowerSpan& first = spans[i];
      if (i + 1 == spans.size() || spans[i + 1].start_s != first.end_s) {
        merged.push_back(first);
        continue;
      }
      const PowerSpan& second = spans[++i];
      const double joules =
          first.watts * (first.end_s - first.start_s) + second.watts * (second.end_s - second.start_s);
      merged.push_back({first.start_s, second.end_s, joules / (second.end_s - first.start_s),
                        std::max(first.peak_watts, second.peak_watts)});
    }
    if (merged.size() == spans.size()) return;
    spans = std::move(merged);
  }
}

}  // namespace stoker::power
