#include "workloads/vectordb/kernels.h"

#include <algorithm>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workloads/vectordb/kernels.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace stoker::vectordb::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using Wide = hn::CappedTag<float, 16>;
using Single = hn::CappedTag<float, 1>;

template <bool kDot, typename Vector>
HWY_INLINE Vector accumulate(Vector sum, Vector a, Vector b) {
  if constexpr (kDot) return hn::NegMulAdd(a, b, sum);
  const Vector gap = hn::Sub(a, b);
  return hn::MulAdd(gap, gap, sum);
}

template <bool kDot, typename Vector>
HWY_INLINE float finish(Vector sums, const float* a, const float* b, size_t at, size_t dimension) {
  float sum = hn::GetLane(hn::SumOfLanes(Wide(), sums));
  for (; at < dimension; ++at) sum += kDot ? -a[at] * b[at] : (a[at] - b[at]) * (a[at] - b[at]);
  return sum;
}

template <bool kDot>
HWY_INLINE float to_one(const float* a, const float* b, size_t dimension) {
  const Wide d;
  const size_t step = hn::Lanes(d);
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  size_t at = 0;
  for (; at + 2 * step <= dimension; at += 2 * step) {
    even = accumulate<kDot>(even, hn::LoadU(d, a + at), hn::LoadU(d, b + at));
    odd = accumulate<kDot>(odd, hn::LoadU(d, a + at + step), hn::LoadU(d, b + at + step));
  }
  if (at + step <= dimension) {
    even = accumulate<kDot>(even, hn::LoadU(d, a + at), hn::LoadU(d, b + at));
    at += step;
  }
  return finish<kDot>(hn::Add(even, odd), a, b, at, dimension);
}

/// Four at a time share the loads of `one`, and overlap their cache misses.
template <bool kDot>
HWY_INLINE void to_many(const float* one, const float* const* many, size_t count, size_t dimension,
                        float* out) {
  const Wide d;
  for (; count >= 4; count -= 4, many += 4, out += 4) {
    auto sum0 = hn::Zero(d), sum1 = sum0, sum2 = sum0, sum3 = sum0;
    size_t at = 0;
    for (; at + hn::Lanes(d) <= dimension; at += hn::Lanes(d)) {
      const auto piece = hn::LoadU(d, one + at);
      sum0 = accumulate<kDot>(sum0, piece, hn::LoadU(d, many[0] + at));
      sum1 = accumulate<kDot>(sum1, piece, hn::LoadU(d, many[1] + at));
      sum2 = accumulate<kDot>(sum2, piece, hn::LoadU(d, many[2] + at));
      sum3 = accumulate<kDot>(sum3, piece, hn::LoadU(d, many[3] + at));
    }
    out[0] = finish<kDot>(sum0, one, many[0], at, dimension);
    out[1] = finish<kDot>(sum1, one, many[1], at, dimension);
    out[2] = finish<kDot>(sum2, one, many[2], at, dimension);
    out[3] = finish<kDot>(sum3, one, many[3], at, dimension);
  }
  for (size_t i = 0; i < count; ++i) out[i] = to_one<kDot>(one, many[i], dimension);
}

float one_distance(bool dot, const float* a, const float* b, size_t dimension) {
  return dot ? to_one<true>(a, b, dimension) : to_one<false>(a, b, dimension);
}

void many_distances(bool dot, const float* one, const float* const* many, size_t count, size_t dimension,
                    float* out) {
  dot ? to_many<true>(one, many, count, dimension, out) : to_many<false>(one, many, count, dimension, out);
}

/// to = to × keep + from × scale
void blend(float* to, float keep, const float* from, float scale, size_t count) {
  const Wide d;
  size_t at = 0;
  for (; at + hn::Lanes(d) <= count; at += hn::Lanes(d)) {
    const auto kept = hn::Mul(hn::LoadU(d, to + at), hn::Set(d, keep));
    hn::StoreU(hn::MulAdd(hn::LoadU(d, from + at), hn::Set(d, scale), kept), d, to + at);
  }
  for (; at < count; ++at) to[at] = to[at] * keep + from[at] * scale;
}

template <typename Tag>
HWY_INLINE void spread_lanes(Tag d, float* values, float low, float width) {
  const auto bits = hn::ShiftRight<8>(hn::BitCast(hn::RebindToUnsigned<Tag>(), hn::LoadU(d, values)));
  const auto whole = hn::ConvertTo(d, hn::BitCast(hn::RebindToSigned<Tag>(), bits));
  hn::StoreU(hn::MulAdd(whole, hn::Set(d, width * 0x1p-24F), hn::Set(d, low)), d, values);
}

void spread(float* values, size_t count, float low, float width) {
  size_t at = 0;
  for (; at + hn::Lanes(Wide()) <= count; at += hn::Lanes(Wide()))
    spread_lanes(Wide(), values + at, low, width);
  for (; at < count; ++at) spread_lanes(Single(), values + at, low, width);
}

/// The distances to one vector's worth of centroids.
template <bool kDot>
HWY_INLINE auto to_centroids(const float* piece, size_t width, const float* centroids) {
  const Wide d;
  auto sum = hn::Zero(d);
  for (size_t i = 0; i < width; ++i) {
    sum = accumulate<kDot>(sum, hn::Set(d, piece[i]), hn::LoadU(d, centroids + i * kCentroids));
  }
  return sum;
}

uint8_t nearest(const float* piece, size_t width, const float* centroids) {
  // Squared distances order as their bits do, so the lowest byte can carry the centroid's number.
  const hn::RebindToSigned<Wide> d;
  auto best = hn::Set(d, std::numeric_limits<int32_t>::max());
  auto numbers = hn::Iota(d, 0);
  for (size_t at = 0; at < kCentroids; at += hn::Lanes(d)) {
    const auto bits = hn::BitCast(d, to_centroids<false>(piece, width, centroids + at));
    best = hn::Min(best, hn::Or(hn::And(bits, hn::Set(d, ~0xFF)), numbers));
    numbers = hn::Add(numbers, hn::Set(d, static_cast<int32_t>(hn::Lanes(d))));
  }
  return static_cast<uint8_t>(hn::GetLane(hn::MinOfLanes(d, best)));
}

void tabulate(bool dot, const float* piece, size_t width, const float* centroids, float offset, float scale,
              uint16_t* row) {
  const Wide d;
  const hn::Rebind<uint16_t, Wide> narrow;
  for (size_t at = 0; at < kCentroids; at += hn::Lanes(d)) {
    const auto exact = dot ? to_centroids<true>(piece, width, centroids + at)
                           : to_centroids<false>(piece, width, centroids + at);
    const auto scaled = hn::Mul(hn::Sub(exact, hn::Set(d, offset)), hn::Set(d, scale));
    hn::StoreU(hn::DemoteTo(narrow, hn::NearestInt(scaled)), narrow, row + at);
  }
}

}  // namespace stoker::vectordb::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stoker::vectordb {

HWY_EXPORT(one_distance);
HWY_EXPORT(many_distances);
HWY_EXPORT(blend);
HWY_EXPORT(spread);
HWY_EXPORT(nearest);
HWY_EXPORT(tabulate);

float distance(Measure measure, const float* a, const float* b, size_t dimension) {
  return HWY_DYNAMIC_DISPATCH(one_distance)(measure == Measure::negative_dot, a, b, dimension);
}

void distances(Measure measure, const float* one, std::span<const float* const> many, size_t dimension,
               float* out) {
  const bool dot = measure == Measure::negative_dot;
  HWY_DYNAMIC_DISPATCH(many_distances)(dot, one, many.data(), many.size(), dimension, out);
}

void add_scaled(std::span<float> to, const float* from, float scale) {
  HWY_DYNAMIC_DISPATCH(blend)(to.data(), 1, from, scale, to.size());
}

void spread_uniformly(std::span<float> values, float low, float width) {
  HWY_DYNAMIC_DISPATCH(spread)(values.data(), values.size(), low, width);
}

bool normalize(std::span<float> vector) {
  const float length =
      std::sqrt(-distance(Measure::negative_dot, vector.data(), vector.data(), vector.size()));
  if (!std::isnormal(length)) return false;
  HWY_DYNAMIC_DISPATCH(blend)(vector.data(), 1 / length, vector.data(), 0, vector.size());
  return true;
}

uint8_t nearest_centroid(std::span<const float> piece, const float* centroids) {
  return HWY_DYNAMIC_DISPATCH(nearest)(piece.data(), piece.size(), centroids);
}

void tabulate_centroids(Measure measure, std::span<const float> piece, const float* centroids, float offset,
                        float scale, uint16_t* row) {
  const bool dot = measure == Measure::negative_dot;
  HWY_DYNAMIC_DISPATCH(tabulate)(dot, piece.data(), piece.size(), centroids, offset, scale, row);
}

}  // namespace stoker::vectordb
#endif
