#include "engine/storage/content.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/base/data_generator.h"
#include "engine/base/error.h"
#include "engine/base/units.h"

namespace stoker {

void RandomContent::fill(uint64_t offset, std::span<std::byte> out) { generate_data(seed_, offset, out); }

void TextContent::fill(uint64_t offset, std::span<std::byte> out) {
  std::memcpy(out.data(), text_.data() + offset, out.size());
}

void TextSink::take(uint64_t, std::span<const std::byte> bytes) {
  text.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void Verifier::take(uint64_t offset, std::span<const std::byte> bytes) {
  constexpr const char* kFix =
      "The storage corrupted it, or something else changed it. Check the storage's logs.";
  if (offset + bytes.size() > expected_.size()) {
    throw Failure(fmt::format("{} is longer than the {} bytes that were written.", path_,
                              format_count(expected_.size())),
                  kFix);
  }
  std::array<std::byte, 16 * kKiB> wanted;
  for (size_t at = 0; at < bytes.size(); at += wanted.size()) {
    const auto got = bytes.subspan(at, std::min(wanted.size(), bytes.size() - at));
    expected_.fill(offset + at, std::span(wanted).first(got.size()));
    if (std::memcmp(got.data(), wanted.data(), got.size()) == 0) continue;
    const auto differs = std::mismatch(got.begin(), got.end(), wanted.begin()).first - got.begin();
    throw Failure(fmt::format("{} differs from what was written, at byte {}.", path_, offset + at + differs),
                  kFix);
  }
}

}  // namespace stoker
