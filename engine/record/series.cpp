#include "engine/record/series.h"

namespace stoker {
namespace {

void coarsen(Series& series) {
  std::vector<Interval> merged((series.intervals.size() + 1) / 2);
  for (size_t i = 0; i < series.intervals.size(); ++i) merged[i / 2].merge(series.intervals[i]);
  series.intervals = std::move(merged);
  series.interval_s *= 2;
}

}  // namespace

void Interval::merge(const Interval& other) {
  read_bytes += other.read_bytes;
  write_bytes += other.write_bytes;
  transfers += other.transfers;
  work += other.work;
  compute_s += other.compute_s;
  latency.merge(other.latency);
}

void Series::add(int64_t second, const Interval& interval) {
  while (static_cast<size_t>(second / interval_s) >= kMostIntervals) coarsen(*this);
  const auto index = static_cast<size_t>(second / interval_s);
  if (index >= intervals.size()) intervals.resize(index + 1);
  intervals[index].merge(interval);
}

void Series::merge(const Series& other) {
  constexpr int64_t kLongestInterval = int64_t{1} << 30;
  if (other.interval_s < 1 || other.interval_s > kLongestInterval) return;  // Only a damaged file says so.
  while (interval_s < other.interval_s) coarsen(*this);
  for (size_t i = 0; i < other.intervals.size(); ++i) {
    add(static_cast<int64_t>(i) * other.interval_s, other.intervals[i]);
  }
}

STOKER_JSON_FIELDS(Interval, read_bytes, write_bytes, work, compute_s, latency, transfers)
STOKER_JSON_FIELDS(Series, interval_s, intervals)
STOKER_JSON_FIELDS(Stall, start_s, length_s)

}  // namespace stoker
