#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/base/files.h"
#include "engine/storage/storage.h"

// Every file of a native index is a header sector and then records of one length, laid out as DiskANN lays
// out its nodes. Beside it, written once the file is durable, is a file with the checksum of each block.
namespace stoker::vectordb {

inline constexpr uint64_t kSectorBytes = 4096;

/// Short records share a sector and never straddle two; a long one is padded to whole sectors.
struct RecordLayout {
  explicit RecordLayout(uint64_t record_bytes);

  uint64_t blocks_for(uint64_t records) const { return (records + per_block - 1) / per_block; }
  uint64_t offset_of_block(uint64_t block) const { return kSectorBytes + block * block_bytes; }

  uint64_t record_bytes;
  uint64_t block_bytes;  ///< one read
  uint64_t per_block;
};

/// Records `first` to `first + count − 1` of their kind.
struct RecordFile {
  std::string path;
  std::string stamp;  ///< the line that every file of this index starts with, by which Stoker knows its own
  RecordLayout layout;
  uint64_t first = 0;
  uint64_t count = 0;

  uint64_t blocks() const { return layout.blocks_for(count); }
  uint64_t bytes() const { return layout.offset_of_block(blocks()); }
  std::string header() const;
  std::string sums_path() const;
  uint64_t sums_bytes() const { return stamp.size() + blocks() * sizeof(uint32_t); }
};

/// Fills one record, which arrives zeroed, given its number among all of its kind.
using MakeRecord = std::function<void(uint64_t, std::span<std::byte>)>;
using TakeRecord = std::function<void(uint64_t, std::span<const std::byte>)>;

struct RecordWriting {
  bool direct = false;
  bool all_cores = false;  ///< call `make` from several threads
};
/// Replaces the file, which the caller must know to be absent or Stoker's.
Task<void> write_records(Storage& storage, const RecordFile& file, const MakeRecord& make, RecordWriting how);

/// Whether the file was written to its end and made durable.
Task<bool> is_whole(Storage& storage, const RecordFile& file);

/// A file that is open for direct reads.
class OpenRecordFile {
 public:
  /// `file` and `sums`, which may be null, outlive the result.
  static Task<std::unique_ptr<OpenRecordFile>> open(Storage& storage, const RecordFile& file,
                                                    const std::vector<uint32_t>* sums);

  File& file() { return *file_; }
  /// Throws a Failure if checksums were given and a block of the extent differs.
  void verify(const Extent& extent) const;

 private:
  std::unique_ptr<File> file_;
  const RecordFile* records_ = nullptr;
  const std::vector<uint32_t>* sums_ = nullptr;
};

Task<std::vector<uint32_t>> read_checksums(Storage& storage, const RecordFile& file);

/// Reads the whole file directly, several requests at a time.
Task<void> read_records(Storage& storage, const RecordFile& file, bool verify, const TakeRecord& take);

/// Blocking reads through the page cache, for a build's own intermediate files. Safe from any thread.
class RecordReader {
 public:
  explicit RecordReader(RecordFile file);
  void read(uint64_t record, std::span<std::byte> out) const;
  /// All records, one after another.
  void read_all(std::span<std::byte> out) const;

 private:
  RecordFile file_;
  Descriptor descriptor_;
};

/// Throws a Failure that says that the file is damaged, and how.
[[noreturn]] void throw_damaged(const std::string& path, const std::string& how);

}  // namespace stoker::vectordb
