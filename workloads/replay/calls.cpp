#include "workloads/replay/calls.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "engine/base/data_generator.h"
#include "engine/base/units.h"

namespace stoker::replay {
namespace {

using capture::Call;
using capture::Op;

/// Adds the call's time, and returns its result or a negative errno value.
template <typename Work>
int64_t timed(Duration& took, const Work& work) {
  const auto began = std::chrono::steady_clock::now();
  const int64_t result = work();
  const int error = errno;
  took += std::chrono::steady_clock::now() - began;
  return result < 0 ? -error : result;
}

int open_flags(int64_t recorded) {
  const auto flag = [&](int64_t bit, int own) { return (recorded & bit) != 0 ? own : 0; };
  return O_CLOEXEC | O_NOFOLLOW | flag(capture::kWrites, O_RDWR) | flag(capture::kCreates, O_CREAT) |
         flag(capture::kTruncates, O_TRUNC) | flag(capture::kDirect, O_DIRECT) |
         flag(capture::kSynced, O_DSYNC);
}

int list_entries(int root, const char* name) {
  const int fd = openat(root, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  DIR* const folder = fd < 0 ? nullptr : fdopendir(fd);
  if (folder == nullptr) return -1;
  while (readdir(folder) != nullptr) {
  }
  return closedir(folder);
}

}  // namespace

int64_t Caller::call_by_name(const Call& call, OpenFile* file, Duration& took) const {
  const std::string own = stand_ins_.name(call.file);
  const std::string target = call.op == Op::rename ? stand_ins_.name(call.target) : "";
  const char* name = own.c_str();
  struct stat status {};
  return timed(took, [&] {
    // A call that failed cost a lookup, and must change nothing now either.
    if (call.failed() || call.op == Op::stat) return fstatat(root_, name, &status, AT_SYMLINK_NOFOLLOW);
    if (call.op == Op::list) return list_entries(root_, name);
    if (call.op == Op::mkdir) return mkdirat(root_, name, 0777);
    if (call.op == Op::rename) return renameat(root_, name, root_, target.c_str());
    if (call.op != Op::open) return unlinkat(root_, name, call.op == Op::rmdir ? AT_REMOVEDIR : 0);
    file->direct = (call.offset & capture::kDirect) != 0;
    file->descriptor = Descriptor(openat(root_, name, open_flags(call.offset), 0666));
    return file->descriptor.get();
  });
}

int64_t Caller::transfer(const Call& call, const OpenFile& file, Duration& took) {
  // Storage cannot tell a buffered transfer from its pieces.
  const uint64_t largest = file.direct ? 64 * kMiB : 4 * kMiB;
  const uint64_t wanted =
      std::max<int64_t>(0, file.direct       ? call.length
                           : call.result > 0 ? call.result
                                             : std::min<int64_t>(call.length, kDirectAlignment));
  if (buffer_.size() < std::min(wanted, largest)) buffer_.resize(std::min(wanted, largest));
  uint64_t done = 0;
  for (bool more = true; more;) {
    const std::span<std::byte> piece = buffer_.bytes().first(std::min(wanted - done, largest));
    const auto offset = static_cast<off_t>(call.offset + done);
    if (call.op == Op::write) generate_data(stand_ins_.seed(call.file), offset, piece);
    const int64_t moved = timed(took, [&] {
      return call.op == Op::read ? pread(file.descriptor.get(), piece.data(), piece.size(), offset)
                                 : pwrite(file.descriptor.get(), piece.data(), piece.size(), offset);
    });
    if (moved < 0) return moved;
    done += moved;
    more = moved > 0 && done < wanted && (call.op == Op::write || moved == std::ssize(piece));
  }
  return static_cast<int64_t>(done);
}

Made Caller::make(const Call& call, std::shared_ptr<OpenFile>& file) {
  Made made{.op = call.failed() ? Op::stat : call.op};
  const bool transfers = made.op == Op::read || made.op == Op::write;
  int64_t result = call.result;
  if (root_ < 0 || call.op == Op::map || (call.failed() && file)) {
    file.reset();
  } else if (!file || call.op == Op::open) {
    result = call_by_name(call, file.get(), made.took);
  } else if (transfers) {
    result = transfer(call, *file, made.took);
  } else {
    struct stat status {};
    const int fd = file->descriptor.get();
    result = timed(made.took, [&] {
      if (call.op == Op::fstat) return fstat(fd, &status);
      if (call.op == Op::sync) return call.length == 1 ? fdatasync(fd) : fsync(fd);
      if (call.op == Op::truncate) return ftruncate(fd, call.length);
      file.reset();
      return 0;
    });
  }
  file.reset();

  constexpr int kErrorsOfOrder[] = {ENOENT, EEXIST, ENOTEMPTY, EISDIR, ENOTDIR, EBADF, EINVAL, EBUSY};
  if (result < 0 && !call.failed() && std::ranges::count(kErrorsOfOrder, -result) == 0) {
    throw Failure(fmt::format("a call on {}/{} failed: {}.", stand_ins_.root(), stand_ins_.name(call.file),
                              errno_text(static_cast<int>(-result))),
                  "Check the free space, the storage and the kernel's log (dmesg).");
  }
  made.diverged = !call.failed() && (result < 0 || (transfers && result != call.result));
  made.opens_file = made.op == Op::open && result >= 0 && (call.offset & capture::kFolder) == 0;
  made.bytes = transfers ? std::max<int64_t>(0, result) : 0;
  return made;
}

}  // namespace stoker::replay
