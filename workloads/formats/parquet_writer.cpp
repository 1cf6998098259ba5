// Uncompressed Parquet whose values are random bytes, so a file is those with headers laid over them.
// Field numbers and codes are those of parquet.thrift in apache/parquet-format.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "engine/base/data_generator.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/formats/bytes.h"
#include "workloads/formats/last_layout.h"
#include "workloads/formats/parquet.h"
#include "workloads/formats/thrift.h"

namespace stoker::formats {
namespace {

enum Physical : uint8_t { kBoolean = 0, kInt32 = 1, kInt64 = 2, kFloat = 4, kDouble = 5, kFixedBytes = 7 };
enum Encoding : uint8_t { kPlain = 0, kRunLength = 3, kDictionaryIndices = 8 };
enum Repetition : uint8_t { kRequired = 0, kRepeated = 2 };
enum Converted : uint8_t { kAsItIs = 0, kList = 3, kUint8 = 11, kUint32 = 13, kUint64 = 14, kInt8 = 15 };

struct ValueType {
  std::string_view name;
  Physical physical;
  uint64_t bits;
  Converted converted = kAsItIs;

  /// Parquet's narrowest integer has 32 bits. A byte stays a byte as an index into a dictionary.
  bool is_indexed() const { return physical == kInt32 && bits == 8; }
};

constexpr std::array<ValueType, 15> kValueTypes = {{{"int8", kInt32, 8, kInt8},
                                                    {"uint8", kInt32, 8, kUint8},
                                                    {"int16", kFixedBytes, 16},
                                                    {"uint16", kFixedBytes, 16},
                                                    {"int32", kInt32, 32},
                                                    {"uint32", kInt32, 32, kUint32},
                                                    {"int64", kInt64, 64},
                                                    {"uint64", kInt64, 64, kUint64},
                                                    {"float16", kFixedBytes, 16},
                                                    {"float32", kFloat, 32},
                                                    {"float64", kDouble, 64},
                                                    {"bool", kBoolean, 1},
                                                    {"list", kFloat, 32},
                                                    {"string", kFixedBytes, 128},
                                                    {"binary", kFixedBytes, 8}}};

/// A column as it is stored.
struct Leaf {
  explicit Leaf(const Column& column) : name(column.name), values_in_row(column.size) {
    const auto* found = std::ranges::find(kValueTypes, column.dtype, &ValueType::name);
    if (found == kValueTypes.end()) {
      throw Refusal(fmt::format("unknown column type '{}'.", printable(column.dtype)),
                    suggest(column.dtype, column_types()));
    }
    type = *found;
    if (type.name == "binary") type.bits *= column.size;
    if (type.name == "binary" || type.name == "string" || type.name == "bool") values_in_row = 1;
    is_list = values_in_row > 1 || type.name == "list";
  }

  std::string name;
  ValueType type{};
  uint64_t values_in_row;
  bool is_list;
};

/// Its headers, which random bytes follow.
struct Page {
  std::string head;
  uint64_t bytes = 0;
};

/// The run-length coded levels that say where each list starts, and that no value is missing.
std::string list_levels(uint64_t rows, uint64_t values_in_row) {
  const auto run = [](uint64_t count, char level) { return count == 0 ? "" : varint(count << 1) + level; };
  const auto framed = [](const std::string& runs) { return little_endian({{runs.size(), 4}}) + runs; };
  std::string starts;
  for (uint64_t row = 0; row < rows; ++row) starts += run(1, 0) + run(values_in_row - 1, 1);
  return framed(starts) + framed(run(rows * values_in_row, 1));
}

Page data_page(const Leaf& leaf, uint64_t rows) {
  if (rows == 0) return {};
  const uint64_t values = rows * leaf.values_in_row;
  std::string start = leaf.is_list ? list_levels(rows, leaf.values_in_row) : "";
  uint64_t random_bytes = divide_up(values * leaf.type.bits, 8);
  if (leaf.type.is_indexed()) {
    // Indices of eight bits, packed in one run of whole groups of eight.
    random_bytes = round_up(values, 8);
    start += '\x08' + varint(random_bytes / 8 << 1 | 1);
  }
  const uint64_t body = start.size() + random_bytes;
  thrift::Writer header;
  header.i32(1, 0).i32(2, body).i32(3, body).begin(5).i32(1, values);
  header.i32(2, leaf.type.is_indexed() ? kDictionaryIndices : kPlain)
      .i32(3, kRunLength)
      .i32(4, kRunLength)
      .end();
  const std::string head = header.finish() + start;
  return {head, head.size() + random_bytes};
}

/// Plain columns get a dictionary of one unused value, because DLIO's reader fails on a column without any.
std::string dictionary_page(const ValueType& type) {
  constexpr uint64_t kLongestUnusedBits = 8 * kKiB;
  if (type.physical == kBoolean || type.bits > kLongestUnusedBits) return {};
  const uint64_t count = type.is_indexed() ? 256 : 1;
  std::string values(type.is_indexed() ? 0 : type.bits / 8, '\0');
  for (uint64_t value = 0; type.is_indexed() && value < count; ++value)
    values += little_endian({{type.converted == kInt8 ? value - 128 : value, 4}});
  thrift::Writer header;
  header.i32(1, 2).i32(2, values.size()).i32(3, values.size()).begin(7).i32(1, count).i32(2, kPlain).end();
  return header.finish() + values;
}

/// One column of one row group.
struct Chunk {
  Chunk(const Leaf& leaf, uint64_t rows, uint64_t at) : start(at), dictionary(dictionary_page(leaf.type)) {
    constexpr uint64_t kMostListsInPage = 512;
    const uint64_t page_rows = std::clamp<uint64_t>(8 * kMiB / (leaf.values_in_row * leaf.type.bits), 1,
                                                    leaf.is_list ? std::min(rows, kMostListsInPage) : rows);
    full_pages = rows / page_rows;
    full = data_page(leaf, page_rows);
    last = data_page(leaf, rows % page_rows);
  }

  uint64_t bytes() const { return dictionary.size() + full_pages * full.bytes + last.bytes; }

  void lay_over(uint64_t group_at, uint64_t offset, std::span<std::byte> out) const {
    overlay(dictionary, group_at + start, offset, out);
    const uint64_t pages_at = group_at + start + dictionary.size();
    for (uint64_t page = (std::max(offset, pages_at) - pages_at) / full.bytes;
         page <= full_pages && pages_at + page * full.bytes < offset + out.size(); ++page)
      overlay((page < full_pages ? full : last).head, pages_at + page * full.bytes, offset, out);
  }

  uint64_t start;  ///< within its row group
  std::string dictionary;
  uint64_t full_pages;
  Page full;
  Page last;
};

struct RowGroup {
  RowGroup() = default;
  RowGroup(const std::vector<Leaf>& leaves, uint64_t row_count) : rows(row_count) {
    for (const Leaf& leaf : leaves) bytes += chunks.emplace_back(leaf, rows, bytes).bytes();
  }

  uint64_t rows = 0;
  uint64_t bytes = 0;
  std::vector<Chunk> chunks;
};

void describe_leaf(thrift::Writer& out, const Leaf& leaf) {
  constexpr int kFloat16 = 15;
  if (leaf.is_list) {
    out.begin().i32(3, kRequired).text(4, leaf.name).i32(5, 1).i32(6, kList).end();
    out.begin().i32(3, kRepeated).text(4, "list").i32(5, 1).end();
  }
  out.begin().i32(1, leaf.type.physical);
  if (leaf.type.physical == kFixedBytes) out.i32(2, leaf.type.bits / 8);
  out.i32(3, kRequired).text(4, leaf.is_list ? "element" : leaf.name);
  if (leaf.type.converted != kAsItIs) out.i32(6, leaf.type.converted);
  if (leaf.type.name == "float16") out.begin(10).begin(kFloat16).end().end();
  out.end();
}

void describe_chunk(thrift::Writer& out, const Leaf& leaf, const Chunk& chunk, uint64_t rows, uint64_t at) {
  out.begin().i64(2, at).begin(3).i32(1, leaf.type.physical);
  out.list(2, thrift::Type::i32, leaf.type.is_indexed() ? 3 : 2).number(kPlain).number(kRunLength);
  if (leaf.type.is_indexed()) out.number(kDictionaryIndices);
  out.list(3, thrift::Type::binary, leaf.is_list ? 3 : 1).text(leaf.name);
  if (leaf.is_list) out.text("list").text("element");
  out.i32(4, 0).i64(5, rows * leaf.values_in_row).i64(6, chunk.bytes()).i64(7, chunk.bytes());
  out.i64(9, at + chunk.dictionary.size());
  if (!chunk.dictionary.empty()) out.i64(11, at);
  out.end().end();
}

std::vector<Leaf> leaves_of(const FileShape& shape) {
  constexpr uint64_t kMostChunks = 4'000'000;
  const Arrangement& arrangement = *shape.arrangement;
  std::vector<Leaf> leaves(arrangement.columns.begin(), arrangement.columns.end());
  if (leaves.empty()) leaves.emplace_back(Column{"data", "uint8", shape.record_bytes()});
  for (const Leaf& leaf : leaves) {
    if (leaf.values_in_row * leaf.type.bits <= 8 * kGiB) continue;
    throw Refusal(fmt::format("the column '{}' has over 1 GiB in a row, too much for a Parquet page.",
                              printable(leaf.name)),
                  "Split it into several columns.");
  }
  if (divide_up(shape.samples, arrangement.row_group_rows) * leaves.size() > kMostChunks) {
    throw Refusal(fmt::format("a file would have over {} column chunks.", format_count(kMostChunks)),
                  "Raise dataset.parquet.row_group_size, or lower dataset.num_samples_per_file.");
  }
  return leaves;
}

/// All row groups but the last are alike.
struct ParquetLayout {
  explicit ParquetLayout(const FileShape& shape) {
    const std::vector<Leaf> leaves = leaves_of(shape);
    full = RowGroup(leaves, std::min(shape.samples, shape.arrangement->row_group_rows));
    groups = divide_up(shape.samples, full.rows);
    last = RowGroup(leaves, shape.samples - (groups - 1) * full.rows);
    footer = describe(leaves, shape.samples);
    footer += little_endian({{footer.size(), 4}}).append(kParquetMagic);
  }

  const RowGroup& group(uint64_t nth) const { return nth + 1 < groups ? full : last; }
  uint64_t start_of(uint64_t nth) const { return kParquetMagic.size() + nth * full.bytes; }
  uint64_t footer_at() const { return start_of(groups - 1) + last.bytes; }
  uint64_t size() const { return footer_at() + footer.size(); }

  std::string describe(const std::vector<Leaf>& leaves, uint64_t rows) const {
    thrift::Writer out;
    const uint64_t lists = std::ranges::count(leaves, true, &Leaf::is_list);
    out.i32(1, 2).list(2, thrift::Type::structure, 1 + leaves.size() + 2 * lists);
    out.begin().text(4, "schema").i32(5, leaves.size()).end();
    for (const Leaf& leaf : leaves) describe_leaf(out, leaf);
    out.i64(3, rows).list(4, thrift::Type::structure, groups);
    for (uint64_t nth = 0; nth < groups; ++nth) {
      const RowGroup& own = group(nth);
      out.begin().list(1, thrift::Type::structure, leaves.size());
      for (size_t i = 0; i < leaves.size(); ++i)
        describe_chunk(out, leaves[i], own.chunks[i], own.rows, start_of(nth) + own.chunks[i].start);
      out.i64(2, own.bytes).i64(3, own.rows).end();
    }
    return out.text(6, "stoker").finish();
  }

  RowGroup full;
  RowGroup last;
  uint64_t groups;
  std::string footer;
};

class ParquetContent final : public Content {
 public:
  explicit ParquetContent(const FileShape& shape)
      : seed_(shape.seed), layout_(layout_for<ParquetLayout>(shape)) {}
  uint64_t size() const override { return layout_->size(); }

  void fill(uint64_t offset, std::span<std::byte> out) override {
    const ParquetLayout& layout = *layout_;
    generate_data(seed_, offset, out);
    overlay(kParquetMagic, 0, offset, out);
    const uint64_t first = (std::max(offset, layout.start_of(0)) - layout.start_of(0)) / layout.full.bytes;
    for (uint64_t nth = first; nth < layout.groups && layout.start_of(nth) < offset + out.size(); ++nth) {
      for (const Chunk& chunk : layout.group(nth).chunks) chunk.lay_over(layout.start_of(nth), offset, out);
    }
    overlay(layout.footer, layout.footer_at(), offset, out);
  }

 private:
  uint64_t seed_;
  std::shared_ptr<const ParquetLayout> layout_;
};

}  // namespace

std::vector<std::string> column_types() {
  std::vector<std::string> names;
  names.reserve(kValueTypes.size());
  for (const ValueType& type : kValueTypes) names.emplace_back(type.name);
  return names;
}

double row_bytes(const std::vector<Column>& columns) {
  double bits = 0;
  for (const Column& column : columns) {
    const Leaf leaf(column);
    bits += static_cast<double>(leaf.values_in_row * leaf.type.bits);
  }
  return bits / 8;
}

Format parquet_format() {
  return {.name = "parquet",
          .other_extensions = {"pq"},
          .access = Access::row_groups,
          .holds_many_samples = true,
          .file_bytes = [](const FileShape& shape) { return ParquetContent(shape).size(); },
          .content = [](const FileShape& shape) -> std::unique_ptr<Content> {
            return std::make_unique<ParquetContent>(shape);
          },
          .index = index_parquet};
}

}  // namespace stoker::formats
