#pragma once

#include <memory>

#include "engine/async/loop.h"
#include "engine/storage/storage.h"
#include "workloads/formats/format.h"
#include "workloads/training/file_names.h"

namespace stoker::training {

struct FileSizes {
  double mean = 0;
  double deviation = 0;
  uint64_t measured = 0;  ///< how many files these come from
};

/// Looks at folders that Stoker did not fill, while a run is planned. It only ever reads.
class FolderSurvey {
 public:
  FolderSurvey(Loop& loop, Storage& storage) : loop_(loop), storage_(storage) {}

  bool has_entries(const std::string& folder);
  /// Every file below the folders, in an order that is the same on every host. Links to files count;
  /// hidden names, links to folders and special files do not.
  FileNames find_files(const std::vector<std::string>& folders);
  uint64_t left_out() const { return left_out_; }

  /// Of the first `count` files: exact up to 4,096 of them, and from a sample beyond.
  FileSizes measure(const FileNames& names, uint64_t count);
  std::unique_ptr<formats::ByteSource> open(const std::string& path);
  /// Reads the file through.
  uint64_t count_records(const formats::Format& format, const std::string& path);
  /// Refuses a file that is not there.
  uint64_t size_of(const std::string& path);
  std::optional<uint64_t> size_if_file(const std::string& path);

 private:
  std::optional<FileNames> find_numbered(const std::string& folder);
  void walk(const std::string& folder, FileNames& names);

  Loop& loop_;
  Storage& storage_;
  uint64_t left_out_ = 0;
};

}  // namespace stoker::training
