#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "workloads/formats/file_index.h"

// As much of Thrift's compact protocol as Parquet's metadata needs.
namespace stoker::formats::thrift {

enum class Type : uint8_t { stop, yes, no, i8, i16, i32, i64, real, binary, list, set, map, structure };

/// Writes one structure. Its fields must come in ascending order, at most 15 apart.
class Writer {
 public:
  Writer& i32(int id, uint64_t value) { return field(id, Type::i32).number(value); }
  Writer& i64(int id, uint64_t value) { return field(id, Type::i64).number(value); }
  Writer& text(int id, std::string_view value) { return field(id, Type::binary).text(value); }
  Writer& begin(int id) { return field(id, Type::structure).begin(); }
  Writer& list(int id, Type items, uint64_t count);
  // The items of a list:
  Writer& number(uint64_t value);
  Writer& text(std::string_view value);
  Writer& begin();

  /// Ends the innermost structure.
  Writer& end();
  /// Ends the outermost one.
  std::string finish() { return std::move(end().bytes_); }

 private:
  Writer& field(int id, Type type);

  std::string bytes_;
  std::vector<int> last_ids_ = {0};
};

/// Reads part of a file through a small window, so that no length in it decides an allocation.
/// Anything malformed rejects the file.
class Reader {
 public:
  Reader(ByteSource& file, ByteRange range)
      : file_(file), at_(range.offset), end_(range.offset + range.length) {}

  struct Field {
    int64_t id = 0;
    Type type = Type::stop;
  };
  /// Steps through a structure: `for (Field field; reader.next(field);)`.
  bool next(Field& field);

  /// Refuses a negative number.
  uint64_t number(const Field& field);
  std::string text(const Field& field);
  void structure(const Field& field) const { expect(field.type == Type::structure); }
  /// How many structures the list has.
  uint64_t structures(const Field& field);
  void skip(const Field& field) { skip(field.type, 0); }

  void expect(bool sound) const;

 private:
  uint8_t byte();
  uint64_t unsigned_number();
  uint64_t list_header(Type& items);
  void skip(Type type, int depth);
  void skip_item(Type type, int depth);
  void skip_bytes(uint64_t count);

  ByteSource& file_;
  uint64_t at_;
  uint64_t end_;
  std::string window_;
  uint64_t window_at_ = 0;
};

}  // namespace stoker::formats::thrift
