// Each 16-byte block is four AES rounds of (seed, block number) under fixed keys. That is a bijection,
// so blocks cannot repeat, and the processor does up to four blocks a round in one instruction.
#include "engine/base/data_generator.h"

#include <algorithm>
#include <cstring>

#ifndef STOKER_GENERATOR_KEYS  // Highway includes this file again for each instruction set.
#define STOKER_GENERATOR_KEYS
constexpr uint64_t kKeyA = 0x243F6A8885A308D3;
constexpr uint64_t kKeyB = 0x13198A2E03707344;
#endif

#define HWY_WANT_AVX3_DL
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/base/data_generator.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace stoker::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Writes `groups` × 64 bytes, starting with 16-byte block number `block`.
void generate_groups(uint64_t seed, uint64_t block, uint8_t* out, size_t groups) {
#if HWY_TARGET == HWY_SCALAR
  HWY_ABORT("no vector instructions for %zu groups at %p", groups + (seed & block & 0), out);
#else
  // On these, Highway does AES a block at a time, and a wider vector only adds the cutting and joining.
  constexpr bool kOneBlock = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;
  const hn::CappedTag<uint64_t, kOneBlock ? 2 : 8> words;
  const hn::Repartition<uint8_t, decltype(words)> bytes;
  const uint64_t per_vector = hn::Lanes(words) / 2;
  const uint64_t first[8] = {block, seed, block + 1, seed, block + 2, seed, block + 3, seed};
  const uint64_t stride[8] = {per_vector, 0, per_vector, 0, per_vector, 0, per_vector, 0};
  const auto step = hn::LoadU(words, stride);
  const auto key_a = hn::BitCast(bytes, hn::Set(words, kKeyA));
  const auto key_b = hn::BitCast(bytes, hn::Set(words, kKeyB));
  auto counter = hn::LoadU(words, first);
  for (const uint8_t* end = out + groups * 64; out < end; out += hn::Lanes(bytes)) {
    const auto half_mixed = hn::AESRound(hn::AESRound(hn::BitCast(bytes, counter), key_a), key_b);
    hn::StoreU(hn::AESRound(hn::AESRound(half_mixed, key_a), key_b), bytes, out);
    counter = hn::Add(counter, step);
  }
#endif
}

}  // namespace stoker::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#if HWY_ARCH_X86_64
#include <cpuid.h>
#include <immintrin.h>
#endif

namespace stoker {

HWY_EXPORT(generate_groups);

namespace {

using GroupMaker = void (*)(uint64_t seed, uint64_t block, uint8_t* out, size_t groups);

void generate_with_highway(uint64_t seed, uint64_t block, uint8_t* out, size_t groups) {
  HWY_DYNAMIC_DISPATCH(generate_groups)(seed, block, out, groups);
}

#if HWY_ARCH_X86_64
/// Zen 3 and Intel's desktop cores do two blocks a round without AVX-512, which Highway has no target for.
[[gnu::target("avx2,vaes")]] void generate_in_pairs(uint64_t seed, uint64_t block, uint8_t* out,
                                                    size_t groups) {
  const __m256i key_a = _mm256_set1_epi64x(kKeyA);
  const __m256i key_b = _mm256_set1_epi64x(kKeyB);
  const __m256i step = _mm256_setr_epi64x(2, 0, 2, 0);
  __m256i counter = _mm256_setr_epi64x(block, seed, block + 1, seed);
  for (const uint8_t* end = out + groups * 64; out < end; out += sizeof counter) {
    const __m256i half_mixed = _mm256_aesenc_epi128(_mm256_aesenc_epi128(counter, key_a), key_b);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out),
                        _mm256_aesenc_epi128(_mm256_aesenc_epi128(half_mixed, key_a), key_b));
    counter = _mm256_add_epi64(counter, step);
  }
}
#endif

GroupMaker fastest_maker() {
#if HWY_ARCH_X86_64
  unsigned features = 0;
  unsigned unused = 0;
  __get_cpuid_count(7, 0, &unused, &unused, &features, &unused);
  if ((features & bit_VAES) != 0 && (hwy::SupportedTargets() & (HWY_AVX2 | HWY_AVX3_DL)) == HWY_AVX2)
    return generate_in_pairs;
#endif
  return generate_with_highway;
}

}  // namespace

void generate_data(uint64_t seed, uint64_t offset, std::span<std::byte> out) {
  constexpr size_t kGroup = 64;
  static const GroupMaker make_groups = fastest_maker();
  while (!out.empty()) {
    const size_t skip = offset % 16;
    size_t made = out.size() / kGroup * kGroup;
    if (skip == 0 && made > 0) {
      make_groups(seed, offset / 16, reinterpret_cast<uint8_t*>(out.data()), made / kGroup);
    } else {
      uint8_t group[kGroup];
      generate_with_highway(seed, offset / 16, group, 1);
      made = std::min(kGroup - skip, out.size());
      std::memcpy(out.data(), group + skip, made);
    }
    offset += made;
    out = out.subspan(made);
  }
}

}  // namespace stoker
#endif
