#pragma once

#include <cstdint>

#include "engine/base/error.h"

namespace stoker {

/// An error that storage may get over, such as a lost path or a stale handle. A full disk is none.
class IoError : public Failure {
 public:
  using Failure::Failure;

  uint64_t moved_bytes = 0;  ///< that File::read() had delivered, or Storage::write() had counted
  bool may_replace = false;  ///< whatever Storage::write() left at the path is its own
};

/// In a mix, from File::flush(): the overwrites before it may be lost. The error has been counted and waited
/// after, so the caller goes on by making them again.
class FlushFailed : public Failure {
 public:
  using Failure::Failure;
};

}  // namespace stoker
