#include "engine/storage/posix/driver.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>

namespace stoker {

int perform_blocking(const Call& call) {
  const auto offset = static_cast<off_t>(call.offset);
  ssize_t result = 0;
  switch (call.code) {
    case Call::Code::open:
      result = openat(call.fd, static_cast<const char*>(call.data), static_cast<int>(call.length), 0666);
      break;
    case Call::Code::read:
      result = pread(call.fd, call.data, call.length, offset);
      break;
    case Call::Code::read_vector:
      result = preadv(call.fd, static_cast<const iovec*>(call.data), static_cast<int>(call.length), offset);
      break;
    case Call::Code::write:
      result = pwrite(call.fd, call.data, call.length, offset);
      break;
    case Call::Code::fsync:
      result = fsync(call.fd);
      break;
    case Call::Code::fdatasync:
      result = fdatasync(call.fd);
      break;
    case Call::Code::drop_cache:
      return -posix_fadvise(call.fd, offset, call.length, POSIX_FADV_DONTNEED);
    case Call::Code::no_read_ahead:
      return -posix_fadvise(call.fd, 0, 0, POSIX_FADV_RANDOM);
    case Call::Code::close:
      result = close(call.fd);
      break;
  }
  return result < 0 ? -errno : static_cast<int>(result);
}

}  // namespace stoker
