#include "workloads/formats/thrift.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "workloads/formats/bytes.h"

namespace stoker::formats::thrift {
namespace {

/// A list this long or longer states its length after its first byte.
constexpr uint64_t kLongList = 15;

}  // namespace

Writer& Writer::field(int id, Type type) {
  bytes_ += static_cast<char>((id - last_ids_.back()) << 4 | static_cast<int>(type));
  last_ids_.back() = id;
  return *this;
}

Writer& Writer::list(int id, Type items, uint64_t count) {
  field(id, Type::list).bytes_ +=
      static_cast<char>(std::min(count, kLongList) << 4 | static_cast<int>(items));
  if (count >= kLongList) append_varint(bytes_, count);
  return *this;
}

Writer& Writer::number(uint64_t value) {
  append_varint(bytes_, value << 1);  // The lowest bit is the sign.
  return *this;
}

Writer& Writer::text(std::string_view value) {
  append_varint(bytes_, value.size());
  bytes_ += value;
  return *this;
}

Writer& Writer::begin() {
  last_ids_.push_back(0);
  return *this;
}

Writer& Writer::end() {
  bytes_ += static_cast<char>(Type::stop);
  last_ids_.pop_back();
  return *this;
}

void Reader::expect(bool sound) const {
  if (!sound) reject_file(file_.path(), fmt::format("has a damaged footer, near byte {}", format_count(at_)));
}

uint8_t Reader::byte() {
  if (at_ - window_at_ >= window_.size()) {
    expect(at_ < end_);
    window_ = file_.read(at_, std::min(end_ - at_, kMiB));
    window_at_ = at_;
  }
  return static_cast<uint8_t>(window_[at_++ - window_at_]);
}

uint64_t Reader::unsigned_number() {
  uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    expect(shift < 64);
    const uint64_t part = byte();
    value |= (part & 0x7F) << shift;
    if (part < 0x80) return value;
  }
}

bool Reader::next(Field& field) {
  const uint8_t header = byte();
  if (header == 0) return false;
  field.type = static_cast<Type>(header & 0x0F);
  field.id =
      header >> 4 != 0 ? field.id + (header >> 4) : static_cast<int64_t>(number({0, Type::i16}) & 0xFFFF);
  return true;
}

uint64_t Reader::number(const Field& field) {
  expect(field.type == Type::i16 || field.type == Type::i32 || field.type == Type::i64);
  const uint64_t signed_value = unsigned_number();
  expect(signed_value % 2 == 0);
  return signed_value / 2;
}

std::string Reader::text(const Field& field) {
  expect(field.type == Type::binary);
  std::string value;
  const uint64_t length = unsigned_number();
  expect(length <= 64 * kKiB);
  while (value.size() < length) value += static_cast<char>(byte());
  return value;
}

uint64_t Reader::list_header(Type& items) {
  const uint8_t header = byte();
  items = static_cast<Type>(header & 0x0F);
  const uint64_t count = header >> 4 == kLongList ? unsigned_number() : header >> 4;
  expect(count <= end_ - at_);
  return count;
}

uint64_t Reader::structures(const Field& field) {
  expect(field.type == Type::list);
  Type items{};
  const uint64_t count = list_header(items);
  expect(items == Type::structure || count == 0);
  return count;
}

void Reader::skip_bytes(uint64_t count) {
  expect(count <= end_ - at_);
  at_ += count;
}

/// A boolean is part of a field's header, but a byte of its own in a list or map.
void Reader::skip_item(Type type, int depth) {
  skip(type == Type::yes || type == Type::no ? Type::i8 : type, depth);
}

void Reader::skip(Type type, int depth) {
  constexpr int kDeepest = 32;
  expect(depth < kDeepest && type != Type::stop && type <= Type::structure);
  if (type == Type::i8 || type == Type::real) {
    skip_bytes(type == Type::i8 ? 1 : 8);
  } else if (type == Type::i16 || type == Type::i32 || type == Type::i64) {
    unsigned_number();
  } else if (type == Type::binary) {
    skip_bytes(unsigned_number());
  } else if (type == Type::list || type == Type::set) {
    Type items{};
    for (uint64_t left = list_header(items); left > 0; --left) skip_item(items, depth + 1);
  } else if (type == Type::map) {
    uint64_t left = unsigned_number();
    for (const uint8_t types = left > 0 ? byte() : 0; left > 0; --left) {
      skip_item(static_cast<Type>(types >> 4), depth + 1);
      skip_item(static_cast<Type>(types & 0x0F), depth + 1);
    }
  } else if (type == Type::structure) {
    for (Field field; next(field);) skip(field.type, depth + 1);
  }
}

}  // namespace stoker::formats::thrift
