#pragma once

#include <cstdint>

namespace stoker::capture {

enum class Op : uint8_t {
  open,
  close,
  read,
  write,
  stat,
  fstat,
  list,
  sync,
  truncate,
  rename,
  unlink,
  mkdir,
  rmdir,
  map
};

// How a file was opened. These numbers are stored in traces.
inline constexpr int64_t kWrites = 1;
inline constexpr int64_t kCreates = 2;
inline constexpr int64_t kTruncates = 4;
inline constexpr int64_t kDirect = 8;
inline constexpr int64_t kSynced = 16;
inline constexpr int64_t kFolder = 32;  ///< also of a stat

/// One system call of a job, less the names.
struct Call {
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  uint64_t handle = 0;  ///< names one open of a file, through every dup and fork; 0 for a call by path
  int64_t offset = 0;   ///< of an open or a stat: the flags above
  int64_t length = 0;   ///< of an open or a stat: the file's size, or -1
  int64_t result = 0;   ///< bytes, 0, or a negative errno value
  uint32_t thread = 0;
  uint32_t file = 0;
  uint32_t target = 0;  ///< of a rename
  Op op = Op::open;

  int64_t end_ns() const { return start_ns + duration_ns; }
  bool failed() const { return result < 0; }
};

}  // namespace stoker::capture
