#pragma once

#include <exception>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "workloads/formats/file_index.h"
#include "workloads/formats/hdf5_library.h"

namespace stoker::hdf5 {

/// A file that the library sees through a driver of Stoker's. So the library touches no storage itself:
/// it lays files out in memory, and reads those of any store. One exists at a time, and holds the lock.
class Image {
 public:
  /// Reads `source`, or without one makes a new file.
  explicit Image(formats::ByteSource* source);
  Image(const Image&) = delete;

  /// Negative if the library refused it.
  hid_t file() const { return file_; }
  /// Makes the library write out all that it holds.
  bool close();
  /// Throws what the source threw while the library was reading it.
  void rethrow() const;

  /// Where a chunk is stored; nothing if it never was. The library's own query walks the whole index for
  /// each chunk, so this lets it start to read the chunk instead, and notes what it asks for.
  std::optional<formats::ByteRange> locate_chunk(hid_t array, const hsize_t* corner);

  uint64_t size() const { return source_ != nullptr ? source_->size() : allocated_; }
  /// What the library wrote, at which offsets, in order.
  std::vector<std::pair<uint64_t, std::string>> writes;

 private:
  struct Driver;
  void read(H5FD_mem_t type, uint64_t offset, std::span<std::byte> out);

  std::unique_lock<std::mutex> lock_ = enter();
  formats::ByteSource* source_;
  uint64_t allocated_ = 0;
  bool locating_ = false;
  std::optional<formats::ByteRange> located_;
  std::exception_ptr error_;
  Handle file_;
};

}  // namespace stoker::hdf5
