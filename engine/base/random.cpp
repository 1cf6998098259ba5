#include "engine/base/random.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

namespace stoker {

uint64_t derive_seed(uint64_t seed, std::string_view name) {
  for (const char letter : name) seed = derive_seed(seed, static_cast<unsigned char>(letter));
  return seed;
}

double Random::normal(double mean, double deviation) {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return mean + deviation * radius * std::cos(2 * std::numbers::pi * uniform());
}

double Random::exponential(double mean) { return -mean * std::log(1 - uniform()); }

Permutation::Permutation(uint64_t size, uint64_t seed)
    : size_(size),
      key_(scramble(seed)),
      half_bits_(std::max(1, static_cast<int>(std::bit_width(size) + 1) / 2)) {}

uint64_t Permutation::operator()(uint64_t position) const {
  constexpr uint64_t kRounds = 4;
  const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
  do {
    uint64_t left = position >> half_bits_;
    uint64_t right = position & mask;
    for (uint64_t round = 0; round < kRounds; ++round) {
      left = std::exchange(right, left ^ (scramble(key_ + (right << 2 | round)) & mask));
    }
    position = left << half_bits_ | right;
  } while (position >= size_);
  return position;
}

}  // namespace stoker
