#pragma once

#include <functional>
#include <span>
#include <string>

#include "engine/async/task.h"
#include "engine/base/files.h"
#include "engine/storage/buffer.h"
#include "engine/storage/content.h"
#include "engine/storage/meter.h"

namespace stoker {

/// `count` pieces of a file, each `length` long and `stride` after the last.
struct Stripes {
  uint64_t offset = 0;
  uint64_t length = 0;
  uint64_t stride = 0;
  uint64_t count = 1;
  bool counted = true;  ///< false if another reader of the same page cache counts these bytes

  uint64_t bytes() const { return length * count; }
};

/// A file that several readers on one host take through the page cache, by reads or by page faults. It is
/// never written. All that can block runs on another thread, and so does a sink. One call at a time.
class CachedFile {
 public:
  enum class Access { read, mapped };

  CachedFile(Loop& loop, Meter& meter, std::string path, uint64_t bytes);
  CachedFile(const CachedFile&) = delete;
  ~CachedFile();

  /// Fails unless the file has its size.
  Task<void> open(Access access);
  /// One call, of at most 1 GiB. The meter counts `counted` of its bytes.
  Task<void> read(uint64_t offset, uint64_t length, uint64_t counted, Sink* sink);
  /// Touches each page of the stripes in turn. The kernel decides what is fetched, as it does for a copy.
  Task<void> touch(std::span<const Stripes> stripes, Sink* sink);
  Task<void> close();

 private:
  struct Cursor;

  Task<void> blocking(Meter::Kind kind, const std::function<void()>& work);
  void open_now(Access access);
  void read_now(uint64_t offset, uint64_t length, Sink* sink);
  uint64_t touch_some(Cursor& cursor, Sink* sink);
  void close_now();

  Loop& loop_;
  Meter& meter_;
  std::string path_;
  uint64_t bytes_;
  Descriptor file_;
  std::byte* mapping_ = nullptr;
  Buffer buffer_;
};

}  // namespace stoker
