#include "workloads/formats/tokens.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "workloads/formats/bytes.h"

namespace stoker::formats {
namespace {

constexpr std::string_view kMegatronMagic("MMIDIDX\0\0", 9);
/// The magic, a version, the tokens' type, and the numbers of sequences and of documents.
constexpr uint64_t kMegatronHeaderBytes = 34;
constexpr uint64_t kEntriesAtOnce = 65'536;

/// A table of the numbers `first`, `first + step`, and so on.
class TableContent final : public Content {
 public:
  TableContent(uint64_t count, uint64_t first, uint64_t step) : count_(count), first_(first), step_(step) {}

  uint64_t size() const override { return 8 * count_; }

  void fill(uint64_t offset, std::span<std::byte> out) override {
    for (uint64_t at = offset; at < offset + out.size(); ++at)
      out[at - offset] = static_cast<std::byte>((first_ + at / 8 * step_) >> (at % 8 * 8));
  }

 private:
  uint64_t count_;
  uint64_t first_;
  uint64_t step_;
};

void read_megatron_header(ByteSource& file, FileIndex& index) {
  // By the type's code. Each is a width in bytes.
  constexpr std::array<uint64_t, 9> kTokenBytes = {0, 1, 1, 2, 4, 8, 8, 4, 2};
  if (!is_megatron_index(file)) reject_file(file.path(), "is not a Megatron index");
  const std::string header = file.read(0, kMegatronHeaderBytes);
  const uint64_t version = from_little_endian(header.substr(9, 8));
  const uint64_t type = from_little_endian(header.substr(17, 1));
  if (version != 1 || type == 0 || type >= kTokenBytes.size())
    reject_file(file.path(),
                fmt::format("has version {} and token type {}, which Megatron lacks", version, type));
  index.token_bytes = kTokenBytes[type];
  index.samples = from_little_endian(header.substr(18, 8));
  if (index.samples > (file.size() - kMegatronHeaderBytes) / (4 + 8))
    reject_file(file.path(), fmt::format("is truncated: it claims {}", plural(index.samples, "sequence")));
}

/// Samples of one size in a row share a block.
void add_token_sample(FileIndex& index, uint64_t sample, ByteRange range) {
  std::vector<SampleGroup>& blocks = index.arrays[0];
  if (blocks.empty() || blocks.back().offset + blocks.back().bytes != range.offset ||
      blocks.back().bytes / blocks.back().samples != range.length)
    blocks.push_back({.first_sample = sample, .offset = range.offset, .sliced = true});
  ++blocks.back().samples;
  blocks.back().bytes += range.length;
}

Format token_format(std::string name, Access access) {
  const auto offsets = [](const FileShape& shape) -> std::unique_ptr<Content> {
    return std::make_unique<TableContent>(shape.samples, 0, shape.record_bytes());
  };
  const auto sizes = [](const FileShape& shape) -> std::unique_ptr<Content> {
    return std::make_unique<TableContent>(shape.samples, shape.record_bytes(), 0);
  };
  return {.name = std::move(name),
          .access = access,
          .holds_many_samples = true,
          .file_bytes = [](const FileShape& shape) { return shape.record_bytes() * shape.samples; },
          .content = [](const FileShape& shape) -> std::unique_ptr<Content> {
            return std::make_unique<RandomContent>(shape.seed, shape.record_bytes() * shape.samples);
          },
          .companions = {{kOffsetsSuffix, offsets}, {kSizesSuffix, sizes}}};
}

}  // namespace

uint64_t TokenTable::value_of(std::string_view entry) const { return from_little_endian(entry) * unit_bytes; }

std::array<TokenTable, 2> token_tables(const std::string& path, const FileIndex& index) {
  if (index.token_bytes == 0)
    return {TokenTable{path + std::string(kOffsetsSuffix)}, TokenTable{path + std::string(kSizesSuffix)}};
  const std::string tables = megatron_index_path(path);
  return {TokenTable{tables, kMegatronHeaderBytes + 4 * index.samples},
          TokenTable{tables, kMegatronHeaderBytes, 4, index.token_bytes}};
}

std::string megatron_index_path(std::string_view path) {
  return path.ends_with(".bin") ? std::string(path.substr(0, path.size() - 3)) + "idx" : "";
}

bool is_megatron_index(ByteSource& file) {
  return file.size() >= kMegatronHeaderBytes && file.read(0, kMegatronMagic.size()) == kMegatronMagic;
}

ByteRange token_range(std::string_view path, const FileIndex& index, uint64_t sample, ByteRange range) {
  if (range.offset <= index.file_bytes && range.length <= index.file_bytes - range.offset) return range;
  reject_file(path, fmt::format("holds only {}, but its index puts sample {} at byte {}, with {}",
                                plural(index.file_bytes, "byte"), sample, format_count(range.offset),
                                plural(range.length, "byte")));
}

FileIndex index_tokens(const FileShape& shape) {
  FileIndex index{.file_bytes = shape.record_bytes() * shape.samples, .samples = shape.samples};
  index.arrays.emplace_back().push_back(
      {.samples = shape.samples, .bytes = index.file_bytes, .sliced = true});
  return index;
}

FileIndex index_tokens(const ByteSource& file, ByteSource& offsets, ByteSource& sizes, bool every_sample) {
  FileIndex index{.file_bytes = file.size(), .samples = offsets.size() / 8};
  if (&offsets == &sizes) {
    read_megatron_header(offsets, index);
  } else if (offsets.size() != sizes.size() || offsets.size() % 8 != 0) {
    reject_file(sizes.path(), "is not a table of 64-bit sizes, one for each offset");
  }
  index.arrays.emplace_back();
  const std::array<TokenTable, 2> tables = token_tables(file.path(), index);
  const auto add_samples = [&](uint64_t first, uint64_t count) {
    const std::string starts = offsets.read(tables[0].entry(first).offset, count * tables[0].entry_bytes);
    const std::string lengths = sizes.read(tables[1].entry(first).offset, count * tables[1].entry_bytes);
    for (uint64_t nth = 0; nth < count; ++nth) {
      const auto value = [nth](const TokenTable& table, std::string_view entries) {
        return table.value_of(entries.substr(nth * table.entry_bytes, table.entry_bytes));
      };
      const ByteRange range{value(tables[0], starts), value(tables[1], lengths)};
      add_token_sample(index, first + nth, token_range(file.path(), index, first + nth, range));
    }
  };
  for (uint64_t first = 0; every_sample && first < index.samples; first += kEntriesAtOnce)
    add_samples(first, std::min(kEntriesAtOnce, index.samples - first));
  if (every_sample || index.samples == 0) return index;

  // The last sample shows whether the file is whole. Megatron's samples fill their file, and DLIO's need not.
  add_samples(index.samples - 1, 1);
  const uint64_t last_bytes = index.arrays[0].back().bytes;
  const bool fills = index.token_bytes > 0 || last_bytes > file.size() / index.samples;
  index.arrays[0].back() = {
      .samples = index.samples, .bytes = fills ? file.size() : last_bytes * index.samples, .sliced = true};
  return index;
}

Format indexed_binary_format() { return token_format("indexed_binary", Access::tokens); }

Format mmap_indexed_binary_format() { return token_format("mmap_indexed_binary", Access::mapped_tokens); }

}  // namespace stoker::formats
