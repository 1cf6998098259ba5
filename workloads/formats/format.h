#pragma once

#include <memory>
#include <string>
#include <vector>

#include "workloads/formats/checker.h"
#include "workloads/formats/file_index.h"

// File formats compute layouts and bytes, and do no I/O. Stored datasets depend on every byte.
namespace stoker::formats {

struct Column {
  std::string name;
  std::string dtype;
  uint64_t size = 1;  ///< values in a row

  bool operator==(const Column&) const = default;
};

/// How the formats that have a choice arrange their records.
struct Arrangement {
  std::vector<Column> columns;  ///< Parquet; none is one column of bytes
  uint64_t row_group_rows = 0;
  std::vector<uint64_t> chunk_dims;  ///< HDF5: samples, height and width; none is contiguous

  bool operator==(const Arrangement&) const = default;
};

/// What one file holds: `samples` records of height × width bytes.
struct FileShape {
  uint64_t height = 1;
  uint64_t width = 1;
  uint64_t samples = 1;
  uint64_t seed = 0;
  const Arrangement* arrangement = nullptr;  ///< Parquet and HDF5 need it

  uint64_t record_bytes() const { return height * width; }
};

/// How a loader gets at the samples.
enum class Access { whole_file, sample_ranges, stream, row_groups, shards, tokens, mapped_tokens };

/// A file that stands beside each file of data, and has its name and a suffix.
struct Companion {
  std::string_view suffix;
  std::unique_ptr<Content> (*content)(const FileShape& shape) = nullptr;
};

struct Format {
  std::string name;  ///< also the extension
  std::vector<std::string> other_extensions;
  Access access = Access::whole_file;
  bool holds_many_samples = false;
  bool has_square_records = true;  ///< as DLIO's have, which rounds their length down
  /// Called for every read of a format without an index, so it must be cheap there.
  uint64_t (*file_bytes)(const FileShape& shape) = nullptr;
  /// Null if Stoker only reads the format.
  std::unique_ptr<Content> (*content)(const FileShape& shape) = nullptr;
  /// For formats that are read in parts. `wanted` names columns or arrays; none is the format's default.
  /// Whatever the file claims, it allocates no more than the file's real contents call for.
  FileIndex (*index)(ByteSource& file, const std::vector<std::string>& wanted) = nullptr;
  /// For reads of a whole file. Null if any bytes will do.
  std::unique_ptr<Checker> (*checker)(std::string path) = nullptr;
  /// For formats that are read from front to back, some records at a time.
  std::unique_ptr<RecordCounter> (*counter)(std::string path) = nullptr;
  std::vector<Companion> companions;

  bool holds_tokens() const { return access == Access::tokens || access == Access::mapped_tokens; }
};

std::vector<std::string> format_names();
/// Refuses an unknown name, and a format that this build lacks.
const Format& find_format(const std::string& name);
/// The format that a file's extension names, or null.
const Format* format_of_file(std::string_view name);
/// "a.tfrecord" for "a.tfrecord-00002-of-00016", as TensorFlow names shards. Any other name stays whole.
std::string_view without_shard_number(std::string_view name);

Format npz_format();
Format npy_format();
Format jpeg_format();
Format tfrecord_format();
Format parquet_format();
Format hdf5_format();
Format tar_format();
Format indexed_binary_format();
Format mmap_indexed_binary_format();

}  // namespace stoker::formats
