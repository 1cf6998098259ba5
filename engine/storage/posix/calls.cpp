#include "engine/storage/posix/calls.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "engine/base/threads.h"
#include "engine/base/units.h"
#include "engine/storage/io_error.h"
#include "engine/storage/storage.h"

namespace stoker {
namespace {

const char* fix_for(int error_number) {
  switch (error_number) {
    case ENOSPC:
    case EDQUOT:
      return "Free some space, then run the command again.";
    case ENOENT:
      return "Check the path, and that nothing removes files during a run.";
    case EEXIST:
      return "Stoker never overwrites a file that it did not make. Move it away, or use another folder.";
    case EACCES:
    case EROFS:
      return "Check the permissions and the mount's options.";
    case EPERM:
      return "Check the permissions and the mount's options. A bucket's mount may have to be told to allow "
             "deletes or overwrites.";
    case EMFILE:
    case ENFILE:
      return "Raise the limit on open files (ulimit -n).";
    case EINVAL:
      return "If this is direct I/O, the file system may not support it.";
    default:
      return "Check the storage and the kernel's log (dmesg).";
  }
}

/// What block devices, NFS, SMB, FUSE and Lustre answer while a path or a server is away.
bool may_pass(int error_number) {
  constexpr int kPassing[] = {EIO,          ESTALE,       ETIMEDOUT, ENOTCONN,    ENODEV,
                              ENXIO,        EREMOTEIO,    ENOLINK,   EBADE,       ENODATA,
                              EHOSTDOWN,    EHOSTUNREACH, ENETDOWN,  ENETUNREACH, ECONNRESET,
                              ECONNREFUSED, ECONNABORTED, ESHUTDOWN, EAGAIN,      EROFS};
  return std::ranges::count(kPassing, error_number) > 0;
}

}  // namespace

Call PosixContext::transfer(Call::Code code, int fd, uint64_t offset, std::span<std::byte> bytes) const {
  const auto length = static_cast<uint32_t>(std::min<uint64_t>(bytes.size(), kGiB));
  // Large copies go to workers too: they spread over the cores there, as the reference's processes do.
  const bool slow = mount == MountKind::remote || length >= Storage::kPieceBytes;
  const bool never_waits = mount == MountKind::memory && code == Call::Code::read && !slow;
  return {.code = code,
          .fd = fd,
          .data = bytes.data(),
          .length = length,
          .offset = offset,
          .slow = slow,
          .never_waits = never_waits};
}

Task<int> PosixContext::perform(Call call, Meter::Kind kind, std::string_view path) {
  const Meter::Operation operation(meter, kind, path);
  call.slow = call.slow || mount == MountKind::remote;
  Completion completion;
  int tries = 0;
  do {
    driver.start(call, completion);
    co_await completion.all();
  } while (call.code == Call::Code::open && should_retry(call.result, tries));
  co_return call.result;
}

Task<int> PosixContext::open(const std::string& path, int flags) {
  loop.throw_if_cancelled();
  const HeldMounts::Route route = held.route(path);
  const Call call{.code = Call::Code::open,
                  .fd = route.folder,
                  .data = const_cast<char*>(route.path),
                  .length = static_cast<uint32_t>(flags | O_CLOEXEC)};
  const int fd = co_await perform(call, Meter::Kind::open, path);
  if (fd < 0) throw_io_failure((flags & O_CREAT) != 0 ? "create" : "open", path, -fd);
  co_return fd;
}

bool should_retry(int result, int& tries) {
  constexpr int kMostTries = 100;
  tries = result == -EINTR || result == -EAGAIN ? tries + 1 : 0;
  return tries > 0 && tries < kMostTries;
}

void throw_io_failure(std::string_view verb, std::string_view path, int error_number) {
  // The first is the thread driver's word for it, and the second io_uring's.
  if (error_number == EUSERS || error_number == ECANCELED) {
    throw Failure(fmt::format("no thread could be started to {} {}.", verb, path), kRaiseThreadLimit);
  }
  const std::string cause = fmt::format("cannot {} {}: {}.", verb, path, errno_text(error_number));
  if (may_pass(error_number)) throw IoError(cause, fix_for(error_number));
  throw Failure(cause, fix_for(error_number));
}

}  // namespace stoker
