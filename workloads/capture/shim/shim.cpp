// Preloaded into a job: stands in for libc's file functions, calls the real ones, and reports them.
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <cstdarg>
#include <cstdlib>

#include "workloads/capture/shim/reporter.h"

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier, readability-identifier-naming)

/// Defines the function `name`, whose body knows libc's own as `real`. The label keeps it apart from the
/// declarations in libc's headers.
#define HOOK(Result, name, parameters, ...)                                           \
  [[gnu::visibility("default")]] Result hook_##name parameters __asm__(#name);        \
  Result hook_##name parameters {                                                     \
    [[maybe_unused]] static Result(*real) parameters;                                 \
    if (real == nullptr) real = reinterpret_cast<decltype(real)>(next_symbol(#name)); \
    __VA_ARGS__                                                                       \
  }
/// Also its twin for large files, which is the same on 64-bit systems.
#define HOOK_64(Result, name, parameters, ...) \
  HOOK(Result, name, parameters, __VA_ARGS__)  \
  HOOK(Result, name##64, parameters, __VA_ARGS__)

/// Makes the real call, and then does the rest, which knows `timing` and `result`.
#define TIMED(call, ...)                  \
  Timing timing;                          \
  const auto result = timing.end((call)); \
  __VA_ARGS__;                            \
  return result;
#define IF_WATCHED(fd, call, ...)             \
  if (watched_at(fd) == nullptr) return call; \
  TIMED(call, __VA_ARGS__)
#define TRANSFER(op, offset, length, ...) \
  IF_WATCHED(fd, real(fd, __VA_ARGS__), report_transfer(timing, Op::op, fd, offset, length, result))
#define OPEN(folder, flags, ...) TIMED(real(__VA_ARGS__), report_open(timing, folder, path, flags, result))
#define BY_PATH(op, folder, ...) \
  TIMED(real(__VA_ARGS__), report_by_path(timing.call(op, result), folder, path))
#define STAT(folder, call)                                                                 \
  TIMED(call, report_stat(timing, folder, path, result, result == 0 ? status->st_mode : 0, \
                          result == 0 ? status->st_size : 0))
#define LAST_ARGUMENT(Type, after) \
  va_list rest;                    \
  va_start(rest, after);           \
  Type last = va_arg(rest, Type);  \
  va_end(rest);

namespace stoker::capture {
namespace {

void* next_symbol(const char* name) {
  const Timing keeps_errno;
  return dlsym(RTLD_NEXT, name);
}

void report_by_path(const Call& call, int folder, const char* path) {
  if (const Place place(folder, path); place.is_below()) report(call, &place);
}

void report_handle(const Timing& timing, Op op, int fd, int64_t result, int64_t length = 0) {
  const Watched* entry = watched_at(fd);
  if (entry == nullptr) return;
  Call call = timing.call(op, result, entry->handle);
  call.length = length;
  report(call);
}

void report_stat(const Timing& timing, int folder, const char* path, int result, mode_t mode, int64_t size) {
  if (path == nullptr || *path == '\0') return report_handle(timing, Op::fstat, folder, result);
  Call call = timing.call(Op::stat, result);
  note_kind(call, mode, size);
  report_by_path(call, folder, path);
}

/// A file that crosses the folder's edge is, for the folder, removed or made.
void report_rename(const Timing& timing, int result, int from_folder, const char* from, int to_folder,
                   const char* to) {
  const Place source(from_folder, from);
  const Place target(to_folder, to);
  if (source.is_below() && target.is_below())
    return report(timing.call(Op::rename, result), &source, &target);
  if (source.is_below()) report(timing.call(Op::unlink, result), &source);
  if (!target.is_below() || result != 0) return;
  Call made = timing.call(Op::open, 0, ++ring->handles);
  made.offset = kWrites | kCreates;
  report(made, &target);
  report(timing.call(Op::close, 0, made.handle));
}

void note_duplicate(const Timing& timing, int fd, int copy) {
  if (copy < 0 || copy == fd) return;
  report_close(timing, forget(copy));
  Watched* entry = watched_at(fd);
  if (entry == nullptr || !owns_table()) return;
  entry->duplicated = true;
  watch(copy, *entry);
}

uint64_t length_of(const iovec* parts, int count, int64_t result) {
  uint64_t length = 0;
  for (int i = 0; result >= 0 && i < count; ++i) length += parts[i].iov_len;
  return length;
}

void report_copy(const Timing& timing, int from, const off_t* from_offset, int to, const off_t* to_offset,
                 int64_t result) {
  if (result < 0) return;
  report_transfer(timing, Op::read, from, from_offset != nullptr ? *from_offset - result : -1, result,
                  result);
  // The time of one call counts once.
  const Timing instant;
  if (result > 0)
    report_transfer(watched_at(from) != nullptr ? instant : timing, Op::write, to,
                    to_offset != nullptr ? *to_offset - result : -1, result, result);
}

int flags_of_mode(const char* mode) {
  const int access = std::strchr(mode, '+') != nullptr ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
  return access | (*mode == 'r' ? 0 : O_CREAT) | (*mode == 'w' ? O_TRUNC : 0);
}

int descriptor_of(FILE* stream) {
  const int error = errno;
  const int fd = stream != nullptr ? fileno_unlocked(stream) : -1;
  errno = error;
  return fd;
}

/// Reports what calls such as fgets() and fprintf() have moved meanwhile.
/// Returns false if the flush failed that a seek or a close would have begun with.
bool catch_up(FILE* stream, int fd) {
  Timing timing;
  const bool writing = __fwriting(stream) != 0;
  const int flushed = timing.end(writing ? fflush_unlocked(stream) : 0);
  report_stream(timing, writing ? Op::write : Op::read, fd);
  return flushed == 0;
}

void note_seek(int fd) {
  if (Watched* entry = watched_at(fd); entry != nullptr && entry->stream_position >= 0)
    entry->stream_position = position_of(fd);
}

[[gnu::constructor]] void attach() {
  const Timing timing;
  const char* path = getenv(kRingVariable);
  const long fd = path != nullptr ? syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC) : -1;
  if (fd < 0) return;
  const long memory = syscall(SYS_mmap, nullptr, sizeof(Ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  syscall(SYS_close, fd);
  if (memory == -1) return;
  own_process = getpid();
  ring = reinterpret_cast<Ring*>(memory);  // NOLINT(performance-no-int-to-ptr)
  ++ring->processes;
  pthread_atfork(nullptr, nullptr, [] {
    own_process = getpid();
    own_thread = 0;
  });
  // A shell opens a redirected file before the program starts.
  for (const int inherited : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    Place place;
    place.follow(inherited);
    const long flags = syscall(SYS_fcntl, inherited, F_GETFL);
    if (place.is_below()) report_open(timing, inherited, "", static_cast<int>(flags), inherited);
  }
}

}  // namespace

HOOK_64(int, open, (const char* path, int flags, ...),
        LAST_ARGUMENT(mode_t, flags) OPEN(AT_FDCWD, flags, path, flags, last))
HOOK_64(int, openat, (int folder, const char* path, int flags, ...),
        LAST_ARGUMENT(mode_t, flags) OPEN(folder, flags, folder, path, flags, last))
HOOK_64(int, creat, (const char* path, mode_t mode), OPEN(AT_FDCWD, O_WRONLY | O_CREAT | O_TRUNC, path, mode))
HOOK(int, __open_2, (const char* path, int flags), OPEN(AT_FDCWD, flags, path, flags))
HOOK(int, __open64_2, (const char* path, int flags), OPEN(AT_FDCWD, flags, path, flags))
HOOK(int, __openat_2, (int folder, const char* path, int flags), OPEN(folder, flags, folder, path, flags))
HOOK(int, __openat64_2, (int folder, const char* path, int flags), OPEN(folder, flags, folder, path, flags))
// These open their file past the shim.
#define TEMPORARY(flags, ...) OPEN(AT_FDCWD, O_RDWR | O_CREAT | (flags), __VA_ARGS__)
HOOK_64(int, mkstemp, (char* path), TEMPORARY(0, path))
HOOK_64(int, mkostemp, (char* path, int flags), TEMPORARY(flags, path, flags))
HOOK_64(int, mkstemps, (char* path, int suffix), TEMPORARY(0, path, suffix))
HOOK_64(int, mkostemps, (char* path, int suffix, int flags), TEMPORARY(flags, path, suffix, flags))
HOOK(char*, mkdtemp, (char* path),
     TIMED(real(path), report_by_path(timing.call(Op::mkdir, result != nullptr ? 0 : -1), AT_FDCWD, path)))

HOOK(int, close, (int fd), const Watched closed = forget(fd); if (closed.handle == 0) return real(fd);
     TIMED(real(fd), report_close(timing, closed)))
HOOK(int, close_range, (unsigned first, unsigned last, int flags),
     TIMED(real(first, last, flags), for (unsigned fd = first; result == 0 && flags == 0 && fd <= last &&
                                                               fd <= unsigned(highest_watched);
                                          ++fd) report_close(timing, forget(int(fd)))))
HOOK(int, dup, (int fd), TIMED(real(fd), note_duplicate(timing, fd, result)))
HOOK(int, dup2, (int fd, int copy), TIMED(real(fd, copy), note_duplicate(timing, fd, result)))
HOOK(int, dup3, (int fd, int copy, int flags),
     TIMED(real(fd, copy, flags), note_duplicate(timing, fd, result)))
HOOK_64(int, fcntl, (int fd, int command, ...),
        LAST_ARGUMENT(void*, command) if (command != F_DUPFD &&
                                          command != F_DUPFD_CLOEXEC) return real(fd, command, last);
        TIMED(real(fd, command, last), note_duplicate(timing, fd, result)))

HOOK(ssize_t, read, (int fd, void* into, size_t size), TRANSFER(read, -1, size, into, size))
HOOK(ssize_t, __read_chk, (int fd, void* into, size_t size, size_t room),
     TRANSFER(read, -1, size, into, size, room))
HOOK_64(ssize_t, pread, (int fd, void* into, size_t size, off_t at), TRANSFER(read, at, size, into, size, at))
HOOK(ssize_t, __pread_chk, (int fd, void* into, size_t size, off_t at, size_t room),
     TRANSFER(read, at, size, into, size, at, room))
HOOK(ssize_t, __pread64_chk, (int fd, void* into, size_t size, off_t at, size_t room),
     TRANSFER(read, at, size, into, size, at, room))
HOOK(ssize_t, write, (int fd, const void* from, size_t size), TRANSFER(write, -1, size, from, size))
HOOK_64(ssize_t, pwrite, (int fd, const void* from, size_t size, off_t at),
        TRANSFER(write, at, size, from, size, at))

#define VECTORED(op)                                                                        \
  HOOK(ssize_t, op##v, (int fd, const iovec* parts, int count),                             \
       TRANSFER(op, -1, length_of(parts, count, result), parts, count))                     \
  HOOK_64(ssize_t, p##op##v, (int fd, const iovec* parts, int count, off_t at),             \
          TRANSFER(op, at, length_of(parts, count, result), parts, count, at))              \
  HOOK(ssize_t, p##op##v2, (int fd, const iovec* parts, int count, off_t at, int flags),    \
       TRANSFER(op, at, length_of(parts, count, result), parts, count, at, flags))          \
  HOOK(ssize_t, p##op##v64v2, (int fd, const iovec* parts, int count, off_t at, int flags), \
       TRANSFER(op, at, length_of(parts, count, result), parts, count, at, flags))
VECTORED(read)
VECTORED(write)

HOOK_64(ssize_t, sendfile, (int to, int from, off_t* at, size_t size),
        TIMED(real(to, from, at, size), report_copy(timing, from, at, to, nullptr, result)))
HOOK(ssize_t, copy_file_range, (int from, off_t* from_at, int to, off_t* to_at, size_t size, unsigned flags),
     TIMED(real(from, from_at, to, to_at, size, flags),
           report_copy(timing, from, from_at, to, to_at, result)))

// An allocator maps memory before dlsym() can work.
#define MAP(name)                                                                                           \
  [[gnu::visibility("default")]] long hook_##name(void* at, size_t size, int protection, int flags, int fd, \
                                                  off_t offset) __asm__(#name);                             \
  long hook_##name(void* at, size_t size, int protection, int flags, int fd, off_t offset) {                \
    IF_WATCHED(fd, syscall(SYS_mmap, at, size, protection, flags, fd, offset),                              \
               report_handle(timing, Op::map, fd, result == -1 ? -1 : 0, int64_t(size)))                    \
  }
MAP(mmap)
MAP(mmap64)

HOOK(int, fsync, (int fd), IF_WATCHED(fd, real(fd), report_handle(timing, Op::sync, fd, result)))
HOOK(int, fdatasync, (int fd), IF_WATCHED(fd, real(fd), report_handle(timing, Op::sync, fd, result, 1)))
HOOK_64(int, ftruncate, (int fd, off_t size),
        IF_WATCHED(fd, real(fd, size), report_handle(timing, Op::truncate, fd, result, size)))

HOOK_64(int, stat, (const char* path, struct stat* status), STAT(AT_FDCWD, real(path, status)))
HOOK_64(int, lstat, (const char* path, struct stat* status), STAT(AT_FDCWD, real(path, status)))
HOOK_64(int, fstatat, (int folder, const char* path, struct stat* status, int flags),
        STAT(folder, real(folder, path, status, flags)))
HOOK_64(int, fstat, (int fd, struct stat* status),
        IF_WATCHED(fd, real(fd, status), report_handle(timing, Op::fstat, fd, result)))
HOOK(int, statx, (int folder, const char* path, int flags, unsigned mask, struct statx* status),
     TIMED(real(folder, path, flags, mask, status),
           report_stat(timing, folder, path, result, result == 0 ? status->stx_mode : 0,
                       result == 0 ? int64_t(status->stx_size) : 0)))
HOOK(int, access, (const char* path, int mode),
     TIMED(real(path, mode), report_stat(timing, AT_FDCWD, path, result, 0, 0)))
HOOK(int, faccessat, (int folder, const char* path, int mode, int flags),
     TIMED(real(folder, path, mode, flags), report_stat(timing, folder, path, result, 0, 0)))
// Programs built for a glibc before 2.33 call these, which dlsym() no longer finds.
#define OLD_STAT(folder, name, flags) int(syscall(SYS_newfstatat, folder, name, status, flags))
HOOK_64(int, __xstat, (int, const char* path, struct stat* status),
        STAT(AT_FDCWD, OLD_STAT(AT_FDCWD, path, 0)))
HOOK_64(int, __lxstat, (int, const char* path, struct stat* status),
        STAT(AT_FDCWD, OLD_STAT(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW)))
HOOK_64(int, __fxstatat, (int, int folder, const char* path, struct stat* status, int flags),
        STAT(folder, OLD_STAT(folder, path, flags)))
HOOK_64(int, __fxstat, (int, int fd, struct stat* status),
        IF_WATCHED(fd, int(syscall(SYS_fstat, fd, status)), report_handle(timing, Op::fstat, fd, result)))

HOOK(int, unlink, (const char* path), BY_PATH(Op::unlink, AT_FDCWD, path))
HOOK(int, remove, (const char* path), BY_PATH(Op::unlink, AT_FDCWD, path))
HOOK(int, unlinkat, (int folder, const char* path, int flags),
     BY_PATH((flags & AT_REMOVEDIR) != 0 ? Op::rmdir : Op::unlink, folder, folder, path, flags))
HOOK(int, rmdir, (const char* path), BY_PATH(Op::rmdir, AT_FDCWD, path))
HOOK(int, mkdir, (const char* path, mode_t mode), BY_PATH(Op::mkdir, AT_FDCWD, path, mode))
HOOK(int, mkdirat, (int folder, const char* path, mode_t mode),
     BY_PATH(Op::mkdir, folder, folder, path, mode))
HOOK(int, rename, (const char* from, const char* to),
     TIMED(real(from, to), report_rename(timing, result, AT_FDCWD, from, AT_FDCWD, to)))
HOOK(int, renameat, (int at, const char* from, int to_at, const char* to),
     TIMED(real(at, from, to_at, to), report_rename(timing, result, at, from, to_at, to)))
HOOK(int, renameat2, (int at, const char* from, int to_at, const char* to, unsigned flags),
     TIMED(real(at, from, to_at, to, flags), report_rename(timing, result, at, from, to_at, to)))

HOOK(DIR*, opendir, (const char* path),
     TIMED(real(path), report_by_path(timing.call(Op::list, result != nullptr ? 0 : -1), AT_FDCWD, path)))
HOOK(DIR*, fdopendir, (int fd),
     TIMED(real(fd), report_by_path(timing.call(Op::list, result != nullptr ? 0 : -1), fd, "")))
HOOK(int, closedir, (DIR * folder), const Watched closed = forget(folder != nullptr ? dirfd(folder) : -1);
     TIMED(real(folder), report_close(timing, closed)))

HOOK_64(FILE*, fopen, (const char* path, const char* mode),
        TIMED(real(path, mode), report_open(timing, AT_FDCWD, path, flags_of_mode(mode),
                                            result != nullptr ? fileno_unlocked(result) : -1)))
#define STREAM(op, ...)                 \
  const int fd = descriptor_of(stream); \
  IF_WATCHED(fd, real(__VA_ARGS__), report_stream(timing, Op::op, fd))
HOOK(size_t, fread, (void* into, size_t size, size_t count, FILE* stream),
     STREAM(read, into, size, count, stream))
HOOK(size_t, fread_unlocked, (void* into, size_t size, size_t count, FILE* stream),
     STREAM(read, into, size, count, stream))
HOOK(size_t, fwrite, (const void* from, size_t size, size_t count, FILE* stream),
     STREAM(write, from, size, count, stream))
HOOK(int, fflush, (FILE * stream), if (stream == nullptr || __fwriting(stream) == 0) return real(stream);
     STREAM(write, stream))
#define SEEK                                                         \
  const int fd = descriptor_of(stream);                              \
  if (watched_at(fd) != nullptr && !catch_up(stream, fd)) return -1; \
  IF_WATCHED(fd, real(stream, offset, whence), note_seek(fd))
HOOK(int, fseek, (FILE * stream, long offset, int whence), SEEK)
HOOK_64(int, fseeko, (FILE * stream, off_t offset, int whence), SEEK)
HOOK(int, fclose, (FILE * stream), const int fd = descriptor_of(stream);
     if (watched_at(fd) == nullptr) return real(stream); const bool flushed = catch_up(stream, fd);
     const Watched closed = forget(fd);
     TIMED(real(stream) == 0 && flushed ? 0 : EOF, report_close(timing, closed)))

}  // namespace stoker::capture

// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier, readability-identifier-naming)
