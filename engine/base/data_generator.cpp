// Each 16-byte block is four AES rounds of (seed, block number) under fixed keys. That is a bijection,
// so blocks cannot repeat, and the processor does up to four blocks a round in one instruction.
#include "engine/base/data_generator.h"

#include <algorithm>
#include <cstring>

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
  const auto key_a = hn::BitCast(bytes, hn::Set(words, 0x243F6A8885A308D3));
  const auto key_b = hn::BitCast(bytes, hn::Set(words, 0x13198A2E03707344));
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
namespace stoker {

HWY_EXPORT(generate_groups);

void generate_data(uint64_t seed, uint64_t offset, std::span<std::byte> out) {
  constexpr size_t kGroup = 64;
  while (!out.empty()) {
    const size_t skip = offset % 16;
    size_t made = out.size() / kGroup * kGroup;
    if (skip == 0 && made > 0) {
      HWY_DYNAMIC_DISPATCH(generate_groups)
      (seed, offset / 16, reinterpret_cast<uint8_t*>(out.data()), made / kGroup);
    } else {
      uint8_t group[kGroup];
      HWY_DYNAMIC_DISPATCH(generate_groups)(seed, offset / 16, group, 1);
      made = std::min(kGroup - skip, out.size());
      std::memcpy(out.data(), group + skip, made);
    }
    offset += made;
    out = out.subspan(made);
  }
}

}  // namespace stoker
#endif
