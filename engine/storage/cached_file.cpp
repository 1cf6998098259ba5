#include "engine/storage/cached_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <mutex>
#include <vector>

#include "engine/async/offload.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace stoker {
namespace {

/// No system has smaller pages.
constexpr uint64_t kSmallestPage = 4 * kKiB;
constexpr const char* kCheckTheFile = "Check the file, the storage and the kernel's log (dmesg).";

thread_local sigjmp_buf* volatile fault_landing = nullptr;
struct sigaction earlier_bus_action {};

void on_bus_error(int number) {
  if (fault_landing != nullptr) siglongjmp(*fault_landing, 1);
  sigaction(number, &earlier_bus_action, nullptr);
  raise(number);
}

/// A page that cannot be read raises SIGBUS, which would end the program with no result.
void catch_bus_errors() {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction action {};
    action.sa_handler = on_bus_error;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGBUS, &action, &earlier_bus_action);
  });
}

/// Returns false if the page could not be read.
[[gnu::noinline]] bool copy_mapped(std::byte* to, const std::byte* from, size_t length) {
  sigjmp_buf landing;
  if (sigsetjmp(landing, 0) != 0) {
    fault_landing = nullptr;
    return false;
  }
  fault_landing = &landing;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  std::memcpy(to, from, length);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  fault_landing = nullptr;
  return true;
}

}  // namespace

struct CachedFile::Cursor {
  std::span<const Stripes> left;
  uint64_t done = 0;  ///< bytes of the first
};

CachedFile::CachedFile(Loop& loop, Meter& meter, std::string path, uint64_t bytes)
    : loop_(loop), meter_(meter), path_(std::move(path)), bytes_(bytes), buffer_(kMiB) {}

CachedFile::~CachedFile() { close_now(); }

Task<void> CachedFile::blocking(Meter::Kind kind, const std::function<void()>& work) {
  loop_.throw_if_cancelled();
  const Meter::Operation operation(meter_, kind, path_);
  co_await offload(loop_, work);
}

Task<void> CachedFile::open(Access access) {
  const std::function<void()> work = [&] { open_now(access); };
  co_await blocking(Meter::Kind::open, work);
}

void CachedFile::open_now(Access access) {
  const auto fail = [&](const char* verb) {
    const std::string reason = errno_text(errno);
    throw Failure(fmt::format("cannot {} {}: {}.", verb, printable(path_), reason), kCheckTheFile);
  };
  file_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) != 0) fail("open");
  if (std::cmp_not_equal(status.st_size, bytes_)) {
    throw Failure(fmt::format("{} had {} bytes, and now has {}.", printable(path_), format_count(bytes_),
                              format_count(status.st_size)),
                  "Run again once nothing changes it.");
  }
  if (access == Access::read) return;
  catch_bus_errors();
  void* const mapping = mmap(nullptr, bytes_, PROT_READ, MAP_PRIVATE, file_.get(), 0);
  if (mapping == MAP_FAILED) fail("map");
  mapping_ = static_cast<std::byte*>(mapping);
  file_ = Descriptor();
}

Task<void> CachedFile::read(uint64_t offset, uint64_t length, uint64_t counted, Sink* sink) {
  loop_.throw_if_cancelled();
  Meter::Operation operation(meter_, Meter::Kind::transfer, path_);
  const std::function<void()> work = [&] { read_now(offset, length, sink); };
  co_await offload(loop_, work);
  operation.read(counted);
}

void CachedFile::read_now(uint64_t offset, uint64_t length, Sink* sink) {
  for (const uint64_t end = offset + length; offset < end;) {
    // Without a sink the pieces land on each other, so a call of any size needs one small buffer.
    std::vector<iovec> pieces;
    for (uint64_t at = offset; at < end && (sink == nullptr || at == offset); at += buffer_.size())
      pieces.push_back({buffer_.bytes().data(), std::min<uint64_t>(buffer_.size(), end - at)});
    const ssize_t got =
        preadv(file_.get(), pieces.data(), static_cast<int>(pieces.size()), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) {
      const std::string reason = got == 0 ? "it has become shorter" : errno_text(errno);
      throw Failure(fmt::format("cannot read {}: {}.", printable(path_), reason), kCheckTheFile);
    }
    if (sink != nullptr) sink->take(offset, buffer_.bytes().first(got));
    offset += got;
  }
}

Task<void> CachedFile::touch(std::span<const Stripes> stripes, Sink* sink) {
  Meter::Operation operation(meter_, Meter::Kind::transfer, path_);
  Cursor cursor{stripes};
  uint64_t counted = 0;
  const std::function<void()> work = [&] { counted = touch_some(cursor, sink); };
  while (!cursor.left.empty()) {
    loop_.throw_if_cancelled();
    co_await offload(loop_, work);
    operation.read(counted);
  }
}

/// Returns soon, so that slow faults show as progress and a run can be stopped.
uint64_t CachedFile::touch_some(Cursor& cursor, Sink* sink) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  uint64_t counted = 0;
  for (uint64_t touched = 0; !cursor.left.empty() && touched < 16 * kMiB;) {
    const Stripes& stripes = cursor.left.front();
    if (cursor.done == stripes.bytes()) {
      cursor = {cursor.left.subspan(1)};
      continue;
    }
    const uint64_t within = cursor.done % stripes.length;
    const uint64_t at = stripes.offset + cursor.done / stripes.length * stripes.stride + within;
    const uint64_t length = std::min(stripes.length - within, kSmallestPage - at % kSmallestPage);
    invariant(at + length <= bytes_, "stripes lie within their file");
    if (!copy_mapped(buffer_.bytes().data(), mapping_ + at, sink != nullptr ? length : 1)) {
      throw Failure(
          fmt::format("cannot read {} at byte {}: the storage failed, or the file has become shorter.",
                      printable(path_), format_count(at)),
          kCheckTheFile);
    }
    if (sink != nullptr) sink->take(at, buffer_.bytes().first(length));
    cursor.done += length;
    touched += length;
    counted += stripes.counted ? length : 0;
    if (std::chrono::steady_clock::now() >= until) break;
  }
  return counted;
}

Task<void> CachedFile::close() {
  const std::function<void()> work = [this] { close_now(); };
  co_await blocking(Meter::Kind::close, work);
}

void CachedFile::close_now() {
  if (mapping_ != nullptr) munmap(std::exchange(mapping_, nullptr), bytes_);
  file_ = Descriptor();
}

}  // namespace stoker
