#pragma once

#include <cstdint>
#include <string_view>

namespace stoker {

// Stored datasets depend on every function here: a change needs a new dataset format version.

/// A bijection on 64 bits in which every input bit affects every output bit (SplitMix64's finaliser).
constexpr uint64_t scramble(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

/// A seed for one part of a whole. Different parts of one whole always get different seeds.
constexpr uint64_t derive_seed(uint64_t seed, uint64_t part) {
  return scramble(scramble(seed + 0x9E3779B97F4A7C15) + part);
}
uint64_t derive_seed(uint64_t seed, std::string_view name);

/// A small seeded generator that gives the same numbers with every compiler and standard library.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}
  uint64_t next() { return scramble(state_ += 0x9E3779B97F4A7C15); }
  /// In [0, bound).
  uint64_t below(uint64_t bound) {
    return static_cast<uint64_t>(static_cast<__uint128_t>(next()) * bound >> 64);
  }
  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  double normal(double mean, double deviation);
  double exponential(double mean);

 private:
  uint64_t state_;
};

/// A shuffle of [0, size) that is computed, not stored: a Feistel network with cycle walking.
class Permutation {
 public:
  Permutation(uint64_t size, uint64_t seed);
  uint64_t operator()(uint64_t position) const;

 private:
  uint64_t size_;
  uint64_t key_;
  int half_bits_;
};

}  // namespace stoker
