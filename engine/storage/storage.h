#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/async/task.h"
#include "engine/base/time.h"
#include "engine/storage/content.h"

// What workloads know of storage. One Storage serves one loop, and reports to that loop's Meter.
// Errors are Failures that name the path. Paths and specs must outlive the task that they are given to.
namespace stoker {

inline constexpr uint64_t kToEnd = std::numeric_limits<uint64_t>::max();
/// The least alignment of direct transfers, on which stored layouts are built. A file system may ask for
/// more.
inline constexpr uint64_t kDirectAlignment = 4096;

struct OpenSpec {
  bool direct = false;
  bool drop_cache = false;  ///< evict the file from this host's cache first
  /// fadvise(RANDOM): the kernel fetches what a request asks for, and nothing ahead of it.
  bool no_read_ahead = false;
  // What the reference asks about a file that it has opened. A network file system may have to answer.
  uint8_t fstats = 0;
  bool stat_by_path = false;
  /// For File::overwrite(). The file must exist, and a link is not followed. Never set it for a file not
  /// ours.
  bool writable = false;
  /// For a file that gets very many requests: the store may prepare for them, at some cost now.
  bool busy = false;
};

struct ReadSpec {
  uint64_t offset = 0;
  uint64_t length = kToEnd;  ///< a file that ends sooner is an error, unless this is kToEnd
  /// The reference's request size; 0 is the whole range. Requests go one at a time. A direct one has a
  /// buffer of that size; a buffered one goes in pieces of kPieceBytes, which storage cannot tell apart,
  /// unless this is kToEnd, which asks for one call.
  uint64_t request_bytes = 0;
  Sink* sink = nullptr;  ///< without one, the bytes are dropped
  /// No further piece starts after this moment; the read then returns the bytes so far.
  TimePoint give_up_at = TimePoint::max();
  bool drop_cache = false;  ///< fadvise(DONTNEED) after each request
};

/// A read into the caller's memory. On a direct file all three have the file system's alignment.
struct Extent {
  uint64_t offset = 0;
  std::span<std::byte> into;
};

struct WriteSpec {
  uint64_t request_bytes = 0;  ///< as for reads; the next request's data is made while one is written
  bool direct = false;
  bool sync = true;         ///< one fsync before the close; a failure is never retried
  bool drop_cache = false;  ///< fadvise(DONTNEED) after each request
  bool replace = false;     ///< otherwise an existing file is an error; never set it for a file not ours
  TimePoint give_up_at = TimePoint::max();  ///< as for reads; the object is then left unfinished
  uint64_t parts_at_once = 1;               ///< of a multipart upload; files ignore it
  // Objects ignore these three.
  /// Write under the path with this appended, in whole requests, and rename after the close.
  std::string_view draft_suffix;
  bool make_folders = false;   ///< make its missing folders first, without waiting for them to be durable
  uint64_t reserve_bytes = 0;  ///< fallocate this much, for later overwrites
};

struct WriteOutcome {
  bool finished = false;
  uint64_t bytes = 0;
  Duration writing{};  ///< from the create to the last write
  Duration syncing{};  ///< the fsync and the close, or completing an upload
};

/// A part of a file that reads as zeros without being stored.
struct Hole {
  uint64_t offset = 0;
  uint64_t length = 0;
};

/// An open object. Several requests may be in flight at once.
class File {
 public:
  virtual ~File() = default;
  virtual Task<uint64_t> size() = 0;
  /// Returns the bytes read.
  virtual Task<uint64_t> read(const ReadSpec& spec) = 0;
  /// Issues all the reads together and waits for all.
  virtual Task<void> read_batch(std::span<const Extent> extents) = 0;
  /// One read into the caller's memory, at less cost than a batch of one.
  virtual Task<void> read_at(const Extent& extent) { return read_batch({&extent, 1}); }
  /// Writes the extent's bytes in place. A store of whole objects cannot, and throws.
  virtual Task<void> overwrite(const Extent& extent);
  /// Makes the overwrites that have finished durable. A failure is never retried.
  virtual Task<void> flush();
  /// The first `most` holes, as far as the store tells of them.
  virtual Task<std::vector<Hole>> holes(size_t most);
  /// Without this, the destructor closes the file and ignores errors.
  virtual Task<void> close() = 0;
};

struct Entry {
  enum class Kind { file, folder, other };  ///< a symbolic link is `other`
  std::string name;
  Kind kind = Kind::file;
  uint64_t size = 0;  ///< in a listing, only if the store gives it for free
  /// What a file system says that it takes: less than the size with holes or compression, or always 0.
  std::optional<uint64_t> stored_bytes;
};

class Storage {
 public:
  /// The size of the pieces that buffered transfers go in. A read holds one, and a write two.
  static constexpr uint64_t kPieceBytes = 1 << 20;

  virtual ~Storage() = default;

  /// False for the null and modelled stores, where every read succeeds and nothing is found or kept.
  /// Sinks are not called there, and workloads skip their manifests and checks.
  virtual bool keeps_data() const { return true; }

  virtual Task<std::unique_ptr<File>> open(std::string_view path, const OpenSpec& spec) = 0;
  /// Creates the object, writes it front to back and closes it. Its folder must exist.
  virtual Task<WriteOutcome> write(std::string_view path, Content& content, const WriteSpec& spec) = 0;
  /// Replaces a small object durably and all at once. For manifests.
  virtual Task<void> publish(std::string_view path, std::string_view text) = 0;

  /// Nothing if it does not exist. A link is not followed.
  virtual Task<std::optional<Entry>> stat(std::string_view path) = 0;
  /// Calls `visit`, perhaps on another thread, for what is directly in the folder until it returns false.
  /// A missing folder is empty.
  virtual Task<void> list(std::string_view folder, const std::function<bool(const Entry&)>& visit) = 0;
  /// Returns whether it existed.
  virtual Task<bool> remove(std::string_view path) = 0;
  /// With those above it, durably.
  virtual Task<void> make_folder(std::string_view path) = 0;
  /// Asks for a folder that exists to be made, as the reference does with os.makedirs(). It changes nothing,
  /// but is load for a file system.
  virtual Task<void> remake_folder(std::string_view path);
  /// Only if it is empty; otherwise does nothing.
  virtual Task<void> remove_folder(std::string_view path) = 0;
  /// Makes every finished write under the folder durable, for those written without `sync`.
  virtual Task<void> sync_folder(std::string_view path) = 0;

  /// Open, read, close. Returns the bytes read. A store may do the same at less cost.
  virtual Task<uint64_t> read(std::string_view path, const OpenSpec& how, const ReadSpec& spec);
  /// A small object whole, or nothing if it does not exist.
  Task<std::optional<std::string>> read_text(std::string_view path);
};

}  // namespace stoker
