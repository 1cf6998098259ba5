#pragma once

#include <cstdint>
#include <vector>

#include "engine/base/json_fwd.h"
#include "engine/base/time.h"

namespace stoker {

/// Durations from a nanosecond to years, in buckets under 1% wide. Merging loses nothing.
class Histogram {
 public:
  void record(Duration duration);
  void merge(const Histogram& other);

  uint64_t count() const { return count_; }
  double total_s() const { return total_ns_ / 1e9; }
  double mean_s() const { return count_ == 0 ? 0 : total_s() / static_cast<double>(count_); }
  /// Exact, unlike the quantiles.
  double min_s() const { return to_seconds(min_); }
  double max_s() const { return to_seconds(max_); }
  /// The least duration that this share (0 to 1) of the samples does not exceed; 0 if there are none.
  double quantile_s(double share) const;

  struct Bucket {
    double middle_s;
    uint64_t count;
  };
  /// Those that hold samples, in rising order.
  std::vector<Bucket> buckets() const;

  friend void to_json(Json& json, const Histogram& value);
  friend void from_json(const Json& json, Histogram& value);

 private:
  uint64_t& bucket(int index);

  int first_ = 0;  ///< the bucket that counts_[0] stands for
  std::vector<uint64_t> counts_;
  uint64_t count_ = 0;
  double total_ns_ = 0;
  Duration min_{};
  Duration max_{};
};

/// `{count, p50, p95, p99, p999, max}` in seconds; all but the count are null without samples.
Json latency_summary(const Histogram& histogram);

}  // namespace stoker
