#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace stoker::formats {

/// An unsigned number in a header, with its width in bytes.
struct Field {
  uint64_t value;
  int bytes;
};

inline std::string little_endian(std::initializer_list<Field> fields) {
  std::string text;
  for (const Field& field : fields) {
    for (int i = 0; i < field.bytes; ++i) text += static_cast<char>(field.value >> (8 * i));
  }
  return text;
}

/// The number that `bytes`, at most eight, spell.
inline uint64_t from_little_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i)
    value |= uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return value;
}

/// Seven bits a byte, as in Protocol Buffers and Thrift.
inline void append_varint(std::string& text, uint64_t value) {
  for (; value >= 0x80; value >>= 7) text += static_cast<char>(value | 0x80);
  text += static_cast<char>(value);
}

inline std::string varint(uint64_t value) {
  std::string text;
  append_varint(text, value);
  return text;
}

/// Copies the part of `bytes`, which stand at `at` in a file, that falls in `out`, which stands at `offset`.
inline void overlay(std::string_view bytes, uint64_t at, uint64_t offset, std::span<std::byte> out) {
  const uint64_t first = std::max(at, offset);
  const uint64_t end = std::min(at + bytes.size(), offset + out.size());
  if (first < end) std::memcpy(out.data() + (first - offset), bytes.data() + (first - at), end - first);
}

}  // namespace stoker::formats
