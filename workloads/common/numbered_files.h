#pragma once

#include <string>

#include "workloads/common/file_set.h"

namespace stoker {

/// Files of one size in one subfolder, named "0000042.<extension>".
struct NumberedFiles {
  static constexpr int64_t kMost = 1 << 20;

  const char* subfolder;
  const char* extension;

  std::string name(uint64_t number) const;
  FileSet set(uint64_t seed, uint64_t count, uint64_t file_bytes) const;

  /// The details of their claim, and the files that such a claim covers.
  static Json details(uint64_t count, uint64_t file_bytes);
  FileSet claimed(const Claim& claim) const;
};

}  // namespace stoker
