#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "workloads/formats/format.h"

namespace stoker::formats {

inline constexpr std::string_view kParquetMagic = "PAR1";
/// The footer's length and the magic, which end a file.
inline constexpr uint64_t kParquetTrailerBytes = 8;

/// The names that Column::dtype may have.
std::vector<std::string> column_types();
/// Of one row, without Parquet's own headers. Refuses an unknown type.
double row_bytes(const std::vector<Column>& columns);

/// Where the footer is, with its trailer, given the end of the file. Rejects one that cannot be there.
ByteRange find_parquet_footer(std::string_view path, uint64_t file_bytes, std::string_view tail);

/// Each block is a row group, from the first of the wanted columns to the last.
FileIndex index_parquet(ByteSource& file, const std::vector<std::string>& wanted);

}  // namespace stoker::formats
