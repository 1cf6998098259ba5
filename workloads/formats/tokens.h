#pragma once

#include <array>
#include <string>
#include <string_view>

#include "workloads/formats/format.h"

// Token files hold only their samples. Tables in other files say where each sample is: DLIO keeps
// FILE.off.idx and FILE.sz.idx, and Megatron keeps NAME.idx beside NAME.bin.
namespace stoker::formats {

inline constexpr std::string_view kOffsetsSuffix = ".off.idx";
inline constexpr std::string_view kSizesSuffix = ".sz.idx";

/// A number for each sample, in a row.
struct TokenTable {
  std::string path;
  uint64_t start = 0;
  uint64_t entry_bytes = 8;
  uint64_t unit_bytes = 1;  ///< of what its numbers count

  ByteRange entry(uint64_t sample) const { return {start + sample * entry_bytes, entry_bytes}; }
  /// In bytes.
  uint64_t value_of(std::string_view entry) const;
};

/// The offsets, and the sizes.
std::array<TokenTable, 2> token_tables(const std::string& path, const FileIndex& index);

/// "a.idx" for "a.bin". Empty for other names.
std::string megatron_index_path(std::string_view path);
bool is_megatron_index(ByteSource& file);

/// Rejects a sample that the tables put outside its file.
ByteRange token_range(std::string_view path, const FileIndex& index, uint64_t sample, ByteRange range);

/// Of a file that Stoker makes.
FileIndex index_tokens(const FileShape& shape);
/// Of any other. For Megatron's, `offsets` and `sizes` are the same file. Without `every_sample`, the index
/// has only their number and their mean size.
FileIndex index_tokens(const ByteSource& file, ByteSource& offsets, ByteSource& sizes, bool every_sample);

}  // namespace stoker::formats
