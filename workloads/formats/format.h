#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/storage/content.h"

// File formats compute layouts and bytes, and do no I/O. Stored datasets depend on every byte.
namespace stoker::formats {

/// What one file holds: `samples` records of height × width bytes.
struct FileShape {
  uint64_t height = 1;
  uint64_t width = 1;
  uint64_t samples = 1;
  uint64_t seed = 0;

  uint64_t record_bytes() const { return height * width; }
};

struct Format {
  std::string name;  ///< also the extension
  bool holds_many_samples = false;
  /// Called for every read, so it must be cheap.
  uint64_t (*file_bytes)(const FileShape& shape) = nullptr;
  std::unique_ptr<Content> (*content)(const FileShape& shape) = nullptr;
};

std::vector<std::string> format_names();
/// Refuses an unknown name.
const Format& find_format(const std::string& name);

Format npz_format();
Format jpeg_format();

}  // namespace stoker::formats
