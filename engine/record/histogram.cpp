#include "engine/record/histogram.h"

#include <algorithm>
#include <bit>

#include "engine/base/json.h"

namespace stoker {
namespace {

// Each doubling of the duration is cut into 128 buckets. Stored results depend on this.
constexpr int kSubBits = 7;
constexpr int kLastBucket = (64 - kSubBits + 1) << kSubBits;

int bucket_of(uint64_t nanoseconds) {
  const int shift = std::max(static_cast<int>(std::bit_width(nanoseconds)) - kSubBits - 1, 0);
  return (shift << kSubBits) + static_cast<int>(nanoseconds >> shift);
}

double bucket_middle_s(int index) {
  const int shift = std::max((index >> kSubBits) - 1, 0);
  const double width = std::ldexp(1.0, shift);
  return ((index - (shift << kSubBits)) * width + (width - 1) / 2) / 1e9;
}

}  // namespace

uint64_t& Histogram::bucket(int index) {
  if (counts_.empty()) first_ = index;
  if (index < first_) {
    counts_.insert(counts_.begin(), first_ - index, 0);
    first_ = index;
  }
  const auto at = static_cast<size_t>(index - first_);
  if (at >= counts_.size()) counts_.resize(at + 1);
  return counts_[at];
}

void Histogram::record(Duration duration) {
  duration = std::max(duration, Duration::zero());
  ++bucket(bucket_of(duration.count()));
  min_ = count_ == 0 ? duration : std::min(min_, duration);
  max_ = std::max(max_, duration);
  total_ns_ += static_cast<double>(duration.count());
  ++count_;
}

void Histogram::merge(const Histogram& other) {
  if (other.count_ == 0) return;
  for (size_t i = 0; i < other.counts_.size(); ++i)
    bucket(other.first_ + static_cast<int>(i)) += other.counts_[i];
  min_ = count_ == 0 ? other.min_ : std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  total_ns_ += other.total_ns_;
  count_ += other.count_;
}

double Histogram::quantile_s(double share) const {
  const auto rank =
      static_cast<uint64_t>(std::max(1.0, std::ceil(share * static_cast<double>(count_) - 1e-9)));
  uint64_t seen = 0;
  for (size_t i = 0; rank < count_ && i < counts_.size(); ++i) {
    seen += counts_[i];
    if (seen >= rank)
      return std::min(std::max(bucket_middle_s(first_ + static_cast<int>(i)), min_s()), max_s());
  }
  return max_s();
}

std::vector<Histogram::Bucket> Histogram::buckets() const {
  std::vector<Bucket> filled;
  for (size_t i = 0; i < counts_.size(); ++i) {
    if (counts_[i] > 0) filled.push_back({bucket_middle_s(first_ + static_cast<int>(i)), counts_[i]});
  }
  return filled;
}

// "buckets" alternates the distance from the previous filled bucket and the count.
void to_json(Json& json, const Histogram& value) {
  std::vector<uint64_t> buckets;
  size_t previous = 0;
  for (size_t i = 0; i < value.counts_.size(); ++i) {
    if (value.counts_[i] == 0) continue;
    const size_t index = value.first_ + i;
    buckets.insert(buckets.end(), {index - std::exchange(previous, index), value.counts_[i]});
  }
  json = {{"total_ns", value.total_ns_},
          {"min_ns", value.min_.count()},
          {"max_ns", value.max_.count()},
          {"buckets", buckets}};
}

void from_json(const Json& json, Histogram& value) {
  value = {};
  value.total_ns_ = json.at("total_ns").get<double>();
  value.min_ = Duration(json.at("min_ns").get<int64_t>());
  value.max_ = Duration(json.at("max_ns").get<int64_t>());
  const auto buckets = json.at("buckets").get<std::vector<uint64_t>>();
  uint64_t index = 0;
  for (size_t i = 0; i + 1 < buckets.size(); i += 2) {
    index = std::min<uint64_t>(index + buckets[i], kLastBucket);
    value.bucket(static_cast<int>(index)) += buckets[i + 1];
    value.count_ += buckets[i + 1];
  }
}

Json latency_summary(const Histogram& histogram) {
  const auto at = [&](double share) {
    return histogram.count() > 0 ? Json(histogram.quantile_s(share)) : Json();
  };
  return {{"count", histogram.count()}, {"p50", at(0.5)}, {"p95", at(0.95)}, {"p99", at(0.99)},
          {"p999", at(0.999)},          {"max", at(1)}};
}

}  // namespace stoker
