#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

// The arithmetic that search and building spend their time in, on the widest vectors that the processor has.
namespace stoker::vectordb {

/// Smaller is nearer under both.
enum class Measure { squared_l2, negative_dot };

/// Vectors have unit length under COSINE, where the two measures rank alike.
inline Measure measure_of(std::string_view metric_type) {
  return metric_type == "IP" ? Measure::negative_dot : Measure::squared_l2;
}

float distance(Measure measure, const float* a, const float* b, size_t dimension);
/// From `one` to each of `many`.
void distances(Measure measure, const float* one, std::span<const float* const> many, size_t dimension,
               float* out);

void add_scaled(std::span<float> to, const float* from, float scale);
/// Turns each value's bits, taken as random, into a number in [low, low + width).
void spread_uniformly(std::span<float> values, float low, float width);
/// Scales to unit length; returns false for a vector that has no direction.
bool normalize(std::span<float> vector);

/// The centroids of one chunk of a product quantiser. They lie one dimension after another, kCentroids
/// values for each.
inline constexpr size_t kCentroids = 256;
uint8_t nearest_centroid(std::span<const float> piece, const float* centroids);
/// (distance − offset) × scale to each centroid.
void tabulate_centroids(Measure measure, std::span<const float> piece, const float* centroids, float offset,
                        float scale, uint16_t* row);
/// For each code, the sum of the entries that its bytes pick from the table's rows.
void score_codes(const uint16_t* table, size_t chunks, std::span<const uint8_t* const> codes, uint32_t* out);

}  // namespace stoker::vectordb
