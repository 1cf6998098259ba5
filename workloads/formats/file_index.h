#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/storage/content.h"

namespace stoker::formats {

/// Bytes that hold a run of samples: a Parquet row group, an HDF5 chunk or a contiguous array.
struct SampleGroup {
  uint64_t first_sample = 0;
  uint64_t samples = 0;
  uint64_t offset = 0;
  uint64_t bytes = 0;
  bool sliced = false;  ///< whether one sample can be read without the rest
};

struct ByteRange {
  uint64_t offset = 0;
  uint64_t length = 0;
};

/// Where the samples of one file are. It is made before a run, so that timed reads parse nothing.
struct FileIndex {
  uint64_t file_bytes = 0;
  uint64_t samples = 0;
  ByteRange metadata;  ///< Parquet's footer with its trailer, or HDF5's superblock
  /// For each array of the file, its blocks in the order of their first samples. Parquet has one.
  std::vector<std::vector<SampleGroup>> arrays;
  uint64_t token_bytes = 0;  ///< only in Megatron's files

  /// In the first array, which must hold the sample.
  const SampleGroup& block_of(uint64_t sample) const;
  /// Appends what must be read for one sample.
  void ranges_of(uint64_t sample, std::vector<ByteRange>& ranges) const;
  /// What reading every block once takes, and what reading every sample by itself takes.
  double block_bytes() const;
  double sample_bytes() const;
};

/// A file as a parser sees it.
class ByteSource {
 public:
  ByteSource(std::string path, uint64_t size) : path_(std::move(path)), size_(size) {}
  virtual ~ByteSource() = default;

  const std::string& path() const { return path_; }
  uint64_t size() const { return size_; }
  /// Rejects the file if the range is not within it.
  std::string read(uint64_t offset, uint64_t length);
  void require_within(uint64_t offset, uint64_t length, std::string_view what) const;

 private:
  virtual std::string fetch(uint64_t offset, uint64_t length) = 0;

  std::string path_;
  uint64_t size_;
};

class ContentSource final : public ByteSource {
 public:
  ContentSource(std::string path, Content& content)
      : ByteSource(std::move(path), content.size()), content_(content) {}

 private:
  std::string fetch(uint64_t offset, uint64_t length) override;

  Content& content_;
};

/// Throws a Failure: "<path> <problem>."
[[noreturn]] void reject_file(std::string_view path, std::string_view problem);

}  // namespace stoker::formats
