// Table look-ups are most of a search's arithmetic. Gathers are slow on processors with mitigations for
// them, so the look-ups are either shuffles within registers or scalar.
#include <algorithm>
#include <cstring>

#include "workloads/vectordb/kernels.h"

#ifdef __x86_64__
// g++ 12 takes the don't-care operands of its own intrinsics for uninitialised.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

namespace stoker::vectordb {
namespace {

using Codes = std::span<const uint8_t* const>;

/// Adds the entries of the chunks from `first` to `end` to each code's score.
void add_one_by_one(const uint16_t* table, size_t first, size_t end, Codes codes, uint32_t* out) {
  for (size_t i = 0; i < codes.size(); ++i) {
    const uint8_t* code = codes[i];
    const uint16_t* row = table + first * kCentroids;
    uint32_t sum = 0;
    size_t at = first;
    for (; at + 8 <= end; at += 8, row += 8 * kCentroids) {
      uint64_t bytes = 0;
      std::memcpy(&bytes, code + at, sizeof bytes);
      const auto entry = [&](size_t n) -> uint32_t { return row[n * kCentroids + (bytes >> 8 * n & 0xFF)]; };
      sum += entry(0) + entry(1) + entry(2) + entry(3) + entry(4) + entry(5) + entry(6) + entry(7);
    }
    for (; at < end; ++at, row += kCentroids) sum += row[code[at]];
    out[i] += sum;
  }
}

#ifdef __x86_64__

constexpr size_t kGroupCodes = 64;
constexpr size_t kTileChunks = 16;

/// The row's entry for the low byte of each 16-bit lane.
[[gnu::target("avx512bw"), gnu::always_inline]] inline __m512i look_up(const uint16_t* row, __m512i picks) {
  __m512i quarters[4];
#pragma GCC unroll 4
  for (size_t i = 0; i < 4; ++i) {
    quarters[i] = _mm512_permutex2var_epi16(_mm512_loadu_si512(row + 64 * i), picks,
                                            _mm512_loadu_si512(row + 64 * i + 32));
  }
  const __mmask32 odd = _mm512_test_epi16_mask(picks, _mm512_set1_epi16(0x40));
  const __mmask32 upper = _mm512_test_epi16_mask(picks, _mm512_set1_epi16(0x80));
  return _mm512_mask_blend_epi16(upper, _mm512_mask_blend_epi16(odd, quarters[0], quarters[1]),
                                 _mm512_mask_blend_epi16(odd, quarters[2], quarters[3]));
}

/// Byte i of tile[j] becomes chunk `first` + j of codes[i].
[[gnu::target("avx512bw"), gnu::always_inline]] inline void transpose(const uint8_t* const* codes,
                                                                      size_t first, __m512i* tile) {
  const auto piece = [&](size_t code) { return reinterpret_cast<const __m128i*>(codes[code] + first); };
#pragma GCC unroll 16
  for (size_t i = 0; i < kTileChunks; ++i) {
    tile[i] = _mm512_broadcast_i32x4(_mm_loadu_si128(piece(i)));
    tile[i] = _mm512_mask_broadcast_i32x4(tile[i], 0x00F0, _mm_loadu_si128(piece(i + 16)));
    tile[i] = _mm512_mask_broadcast_i32x4(tile[i], 0x0F00, _mm_loadu_si128(piece(i + 32)));
    tile[i] = _mm512_mask_broadcast_i32x4(tile[i], 0xF000, _mm_loadu_si128(piece(i + 48)));
  }
  // Four perfect shuffles transpose 16 × 16 bytes, in each quarter of the registers.
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    __m512i mixed[kTileChunks];
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i) {
      mixed[2 * i] = _mm512_unpacklo_epi8(tile[i], tile[i + 8]);
      mixed[2 * i + 1] = _mm512_unpackhi_epi8(tile[i], tile[i + 8]);
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < kTileChunks; ++i) tile[i] = mixed[i];
  }
}

/// As add_one_by_one(), for up to kGroupCodes codes and whole tiles of chunks.
[[gnu::target("avx512bw")]] void add_together(const uint16_t* table, size_t first, size_t end, Codes codes,
                                              uint32_t* out) {
  // Byte k of each 32-bit lane ends in sums[k], so this order leaves the scores in that of the codes.
  const uint8_t* dealt[kGroupCodes];
  for (size_t i = 0; i < kGroupCodes; ++i) dealt[i] = codes[std::min(i % 4 * 16 + i / 4, codes.size() - 1)];
  __m512i sums[4] = {};
  for (size_t at = first; at < end; at += kTileChunks) {
    __m512i tile[kTileChunks];
    transpose(dealt, at, tile);
    for (size_t chunk = 0; chunk < kTileChunks; ++chunk) {
      const uint16_t* row = table + (at + chunk) * kCentroids;
      const __m512i even = look_up(row, tile[chunk]);
      const __m512i odd = look_up(row, _mm512_srli_epi16(tile[chunk], 8));
      sums[0] = _mm512_add_epi32(sums[0], even);
      sums[1] = _mm512_add_epi32(sums[1], odd);
      sums[2] = _mm512_add_epi32(sums[2], _mm512_srli_epi32(even, 16));
      sums[3] = _mm512_add_epi32(sums[3], _mm512_srli_epi32(odd, 16));
    }
  }
  // The first two took in their lanes' upper halves as well.
  sums[0] = _mm512_sub_epi32(sums[0], _mm512_slli_epi32(sums[2], 16));
  sums[1] = _mm512_sub_epi32(sums[1], _mm512_slli_epi32(sums[3], 16));
  uint32_t scores[kGroupCodes];
  std::memcpy(scores, sums, sizeof scores);
  for (size_t i = 0; i < codes.size(); ++i) out[i] += scores[i];
}

#endif

void add_slice(const uint16_t* table, size_t first, size_t end, Codes codes, uint32_t* out) {
#ifdef __x86_64__
  constexpr size_t kFewestWorthAGroup = 16;
  const size_t tiled_end = end - (end - first) % kTileChunks;
  while (codes.size() >= kFewestWorthAGroup && __builtin_cpu_supports("avx512bw")) {
    const Codes group = codes.first(std::min(codes.size(), kGroupCodes));
    add_together(table, first, tiled_end, group, out);
    if (tiled_end < end) add_one_by_one(table, tiled_end, end, group, out);
    codes = codes.subspan(group.size());
    out += group.size();
  }
#endif
  add_one_by_one(table, first, end, codes, out);
}

}  // namespace

void score_codes(const uint16_t* table, size_t chunks, Codes codes, uint32_t* out) {
  // All codes pass over 32 KiB of the table before the next, so that it stays in the first-level cache.
  constexpr size_t kSlice = 64;
  std::fill_n(out, codes.size(), 0);
  for (size_t first = 0; first < chunks; first += kSlice)
    add_slice(table, first, std::min(chunks, first + kSlice), codes, out);
}

}  // namespace stoker::vectordb
