// Field numbers are those of parquet.thrift in apache/parquet-format.
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/formats/bytes.h"
#include "workloads/formats/parquet.h"
#include "workloads/formats/thrift.h"

namespace stoker::formats {
namespace {

class FooterParser {
 public:
  FooterParser(ByteSource& file, ByteRange footer, const std::vector<std::string>& wanted)
      : file_(file),
        wanted_(wanted),
        reader_(file, {footer.offset, footer.length - kParquetTrailerBytes}),
        index_{.file_bytes = file.size(), .metadata = footer} {
    index_.arrays.emplace_back();
  }

  FileIndex parse() {
    constexpr int kSchema = 2, kRows = 3, kRowGroups = 4;
    uint64_t stated_rows = 0;
    for (Field field; reader_.next(field);) {
      if (field.id == kSchema && leaves_.empty()) {
        read_schema(reader_.structures(field));
      } else if (field.id == kRows) {
        stated_rows = reader_.number(field);
      } else if (field.id == kRowGroups) {
        for (uint64_t left = reader_.structures(field); left > 0; --left) read_row_group();
      } else {
        reader_.skip(field);
      }
    }
    reader_.expect(!leaves_.empty() && stated_rows == index_.samples);
    return std::move(index_);
  }

 private:
  using Field = thrift::Reader::Field;
  struct Element {
    std::string name;
    uint64_t children = 0;
  };

  Element read_element() {
    constexpr int kName = 4, kChildren = 5;
    Element element;
    bool named = false;
    for (Field field; reader_.next(field);) {
      if (field.id == kName) {
        element.name = reader_.text(field);
        named = true;
      } else if (field.id == kChildren) {
        element.children = reader_.number(field);
      } else {
        reader_.skip(field);
      }
    }
    reader_.expect(named);
    return element;
  }

  /// The schema is a tree, written depth first. A column is chosen by its top name, with all its leaves.
  void read_schema(uint64_t elements) {
    reader_.expect(elements >= 2);
    read_element();
    std::vector<std::string> names;
    uint64_t descendants_to_come = 0;
    while (--elements > 0) {
      Element element = read_element();
      if (descendants_to_come == 0) {
        names.push_back(std::move(element.name));
      } else {
        --descendants_to_come;
      }
      descendants_to_come += element.children;
      reader_.expect(descendants_to_come < elements);
      if (element.children == 0)
        leaves_.push_back(wanted_.empty() || std::ranges::count(wanted_, names.back()) > 0);
    }
    for (const std::string& name : wanted_) {
      if (std::ranges::count(names, name) > 0) continue;
      throw Failure(
          fmt::format("{} has no column '{}'.", printable(file_.path()), printable(name)),
          printable(suggest(name, names)) + " storage.storage_options.columns names those to read.");
    }
  }

  ByteRange read_column_metadata() {
    constexpr int kStoredBytes = 7, kDataPage = 9, kDictionaryPage = 11;
    ByteRange chunk;
    uint64_t dictionary = 0;
    for (Field field; reader_.next(field);) {
      if (field.id == kStoredBytes) {
        chunk.length = reader_.number(field);
      } else if (field.id == kDataPage) {
        chunk.offset = reader_.number(field);
      } else if (field.id == kDictionaryPage) {
        dictionary = reader_.number(field);
      } else {
        reader_.skip(field);
      }
    }
    if (dictionary > 0) chunk.offset = dictionary;
    file_.require_within(chunk.offset, chunk.length, "a column");
    reader_.expect(chunk.offset + chunk.length <= index_.metadata.offset);
    return chunk;
  }

  ByteRange read_column() {
    constexpr int kOtherFile = 1, kMetadata = 3;
    ByteRange chunk;
    for (Field field; reader_.next(field);) {
      if (field.id == kOtherFile) {
        if (!reader_.text(field).empty()) reject_file(file_.path(), "only describes the data of other files");
      } else if (field.id == kMetadata) {
        reader_.structure(field);
        chunk = read_column_metadata();
      } else {
        reader_.skip(field);
      }
    }
    return chunk;
  }

  void read_columns(uint64_t count, SampleGroup& group) {
    reader_.expect(count > 0 && count == leaves_.size());
    uint64_t end = 0;
    group.offset = std::numeric_limits<uint64_t>::max();
    for (const bool is_wanted : leaves_) {
      const ByteRange chunk = read_column();
      if (!is_wanted || chunk.length == 0) continue;
      group.offset = std::min(group.offset, chunk.offset);
      end = std::max(end, chunk.offset + chunk.length);
    }
    group.bytes = end == 0 ? 0 : end - group.offset;
  }

  void read_row_group() {
    constexpr int kColumns = 1, kRows = 3;
    constexpr uint64_t kMostRows = uint64_t{1} << 40;
    SampleGroup group{.first_sample = index_.samples};
    bool has_columns = false;
    for (Field field; reader_.next(field);) {
      if (field.id == kColumns) {
        read_columns(reader_.structures(field), group);
        has_columns = true;
      } else if (field.id == kRows) {
        group.samples = reader_.number(field);
      } else {
        reader_.skip(field);
      }
    }
    reader_.expect(has_columns && group.samples <= kMostRows - index_.samples);
    if (group.samples == 0) return;
    reader_.expect(group.bytes > 0);
    index_.samples += group.samples;
    index_.arrays[0].push_back(group);
  }

  ByteSource& file_;
  const std::vector<std::string>& wanted_;
  thrift::Reader reader_;
  FileIndex index_;
  std::vector<bool> leaves_;  ///< whether each is wanted
};

}  // namespace

ByteRange find_parquet_footer(std::string_view path, uint64_t file_bytes, std::string_view tail) {
  if (tail.ends_with("PARE")) reject_file(path, "is encrypted, and Stoker cannot read its footer");
  if (file_bytes < kParquetMagic.size() + kParquetTrailerBytes || !tail.ends_with(kParquetMagic))
    reject_file(path, "is truncated, or not a Parquet file: it does not end in PAR1");
  const uint64_t length = from_little_endian(tail.substr(tail.size() - kParquetTrailerBytes, 4));
  if (length > file_bytes - kParquetMagic.size() - kParquetTrailerBytes) {
    reject_file(path, fmt::format("claims a footer of {}, but holds only {}", plural(length, "byte"),
                                  plural(file_bytes, "byte")));
  }
  return {file_bytes - kParquetTrailerBytes - length, length + kParquetTrailerBytes};
}

FileIndex index_parquet(ByteSource& file, const std::vector<std::string>& wanted) {
  const uint64_t tail = std::min(file.size(), kParquetTrailerBytes);
  const ByteRange footer = find_parquet_footer(file.path(), file.size(), file.read(file.size() - tail, tail));
  return FooterParser(file, footer, wanted).parse();
}

}  // namespace stoker::formats
