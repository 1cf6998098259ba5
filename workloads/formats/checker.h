#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/storage/content.h"

namespace stoker::formats {

/// Watches a file go by from its first byte, and rejects it if it is truncated or of another format.
/// It adds no I/O, and looks at only a few of the bytes.
class Checker : public Sink {
 public:
  /// After the last byte.
  virtual void finish() = 0;
};

/// Follows a file that has no index from record to record, and skips their payloads.
class RecordCounter : public Checker {
 public:
  /// Those that have gone by whole.
  virtual uint64_t records() const = 0;
  /// How far to read for the next one, as far as is known.
  virtual uint64_t record_end() const = 0;
};

/// The first and last few KiB of a file. In a short file they overlap.
struct FileEnds {
  std::string path;
  std::string head;
  std::string tail;
  uint64_t size = 0;
};

/// For formats whose ends tell whether they are whole.
std::unique_ptr<Checker> make_ends_checker(std::string path, void (*check)(const FileEnds& ends));

}  // namespace stoker::formats
