// What the shim knows of its process, and how it reports a call. It calls the kernel directly, since libc's
// names lead back to the shim, and it takes no lock and no heap, since any call may come from a signal
// handler.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <ctime>

#include "workloads/capture/ring.h"

namespace stoker::capture {

/// A descriptor of a file under the folder.
struct Watched {
  uint64_t handle;
  int64_t stream_position;  ///< up to which a FILE's transfers are reported; -1 once a plain call was seen
  pid_t opener;
  bool writes;
  bool duplicated;
};

inline constexpr int kMostDescriptors = 1 << 20;
inline Watched watched[kMostDescriptors] = {};
inline std::atomic<int> highest_watched;
inline Ring* ring = nullptr;
inline pid_t own_process = 0;
[[gnu::tls_model("initial-exec")]] inline thread_local uint32_t own_thread = 0;

inline int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

inline Watched* watched_at(int fd) {
  return fd >= 0 && fd < kMostDescriptors && watched[fd].handle != 0 ? &watched[fd] : nullptr;
}

/// A child of vfork() shares this memory but not the descriptors, so it must leave the table alone.
inline bool owns_table() { return syscall(SYS_getpid) == own_process; }

inline int64_t position_of(int fd) { return syscall(SYS_lseek, fd, 0, SEEK_CUR); }

inline void watch(int fd, const Watched& entry) {
  if (fd < 0 || fd >= kMostDescriptors) return;
  watched[fd] = entry;
  if (fd > highest_watched) highest_watched = fd;
}

/// A path, as it lies below the folder.
class Place {
 public:
  Place() = default;
  /// Links are not followed.
  Place(int folder, const char* path) {
    if (ring == nullptr || path == nullptr) return;
    if (*path != '/' && !(folder == AT_FDCWD ? read_working_folder() : read_descriptor(folder))) return;
    append(path);
  }
  /// Where an open led.
  void follow(int fd) {
    if (read_descriptor(fd)) append("");
  }

  bool is_below() const { return start_ > 0; }
  const char* text() const { return text_ + start_; }
  uint32_t size() const { return is_below() && length_ > start_ ? length_ - start_ : 0; }

 private:
  bool take_length(long length) {
    length_ = length > 0 && text_[0] == '/' ? length : 0;
    return length_ > 0;
  }
  bool read_working_folder() { return take_length(syscall(SYS_getcwd, text_, sizeof text_) - 1); }
  bool read_descriptor(int fd) {
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return take_length(syscall(SYS_readlinkat, AT_FDCWD, link, text_, sizeof text_ - 2));
  }

  void append(const char* path) {
    if (length_ == 1) length_ = 0;
    for (size_t part = 0; *path != '\0'; path += part + (path[part] == '/' ? 1 : 0)) {
      part = strcspn(path, "/");
      if (part == 2 && path[0] == '.' && path[1] == '.') {
        while (length_ > 0 && text_[--length_] != '/') {
        }
      } else if (part > 1 || (part == 1 && *path != '.')) {
        if (length_ + part + 2 >= sizeof text_) return;
        text_[length_++] = '/';
        std::memcpy(text_ + length_, path, part);
        length_ += part;
      }
    }
    text_[length_] = '/';
    for (const char* root : ring->roots) {
      const size_t size = std::strlen(root);
      if (size <= length_ + 1 && std::memcmp(text_, root, size) == 0) start_ = size;
    }
  }

  char text_[PATH_MAX];
  uint32_t length_ = 0;
  uint32_t start_ = 0;
};

/// Waits for room, but not for a recorder that has gone.
inline bool has_room(uint64_t end) {
  const timespec pause{0, 1'000'000};
  for (int waited_ms = 0; end - ring->consumed > Ring::kSlots; ++waited_ms) {
    if (waited_ms > 10'000) ring->closed = true;
    if (ring->closed) return false;
    syscall(SYS_nanosleep, &pause, nullptr);
  }
  return true;
}

inline void report(Call call, const Place* path = nullptr, const Place* target = nullptr) {
  if (own_thread == 0) own_thread = syscall(SYS_gettid);
  call.thread = own_thread;
  call.file = path != nullptr ? path->size() : 0;
  call.target = target != nullptr ? target->size() : 0;
  const uint64_t slot = ring->reserved.fetch_add(Ring::slots_of(call));
  if (!has_room(slot + Ring::slots_of(call))) {
    ++ring->lost;
    return;
  }
  ring->put(slot, 0, &call, sizeof call);
  if (path != nullptr) ring->put(slot, sizeof call, path->text(), call.file);
  if (target != nullptr) ring->put(slot, sizeof call + call.file, target->text(), call.target);
  ring->committed[slot % Ring::kSlots].store(slot + 1, std::memory_order_release);
}

/// Times the job's own call, and gives the job its errno back, whatever the reporting did to it.
class Timing {
 public:
  Timing() = default;
  Timing(const Timing&) = delete;
  ~Timing() { errno = error_; }

  template <typename Result>
  Result end(Result result) {
    error_ = errno;
    end_ns_ = now_ns();
    return result;
  }
  Call call(Op op, int64_t result, uint64_t handle = 0) const {
    return {.start_ns = start_ns_,
            .duration_ns = end_ns_ - start_ns_,
            .handle = handle,
            .result = result < 0 ? -error_ : result,
            .op = op};
  }

 private:
  int error_ = errno;
  int64_t start_ns_ = now_ns();
  int64_t end_ns_ = start_ns_;
};

inline void note_kind(Call& call, mode_t mode, int64_t size) {
  call.offset |= S_ISDIR(mode) ? kFolder : 0;
  call.length = S_ISREG(mode) ? size : -1;
}

inline void report_open(const Timing& timing, int folder, const char* path, int flags, int fd) {
  if (ring == nullptr) return;
  if (watched_at(fd) != nullptr && owns_table()) watched[fd] = {};
  Place place(folder, path);
  if (!place.is_below() && fd >= 0) place.follow(fd);
  if (!place.is_below()) {
    ++ring->other_opens;
    return;
  }
  Call call = timing.call(Op::open, fd < 0 ? -1 : 0, fd < 0 ? 0 : ++ring->handles);
  const bool writes = (flags & O_ACCMODE) != O_RDONLY;
  call.offset = (writes ? kWrites : 0) | ((flags & O_CREAT) != 0 ? kCreates : 0) |
                ((flags & O_TRUNC) != 0 ? kTruncates : 0) | ((flags & O_DIRECT) != 0 ? kDirect : 0) |
                ((flags & O_DSYNC) != 0 ? kSynced : 0);
  call.length = -1;
  // The size that the open fetched. This asks no server.
  struct statx status {};
  if (fd >= 0 &&
      syscall(SYS_statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE, &status) == 0)
    note_kind(call, status.stx_mode, static_cast<int64_t>(status.stx_size));
  report(call, &place);
  if (fd >= 0 && owns_table()) watch(fd, {call.handle, position_of(fd), own_process, writes, false});
}

/// Only the last descriptor of the process that opened a file closes it.
inline void report_close(const Timing& timing, const Watched& closed) {
  if (closed.handle == 0 || closed.opener != own_process) return;
  for (int other = 0; closed.duplicated && other <= highest_watched; ++other) {
    if (watched[other].handle == closed.handle) return;
  }
  report(timing.call(Op::close, 0, closed.handle));
}

/// Call it before the close, after which another thread may get the same number.
inline Watched forget(int fd) {
  const Watched* entry = watched_at(fd);
  if (entry == nullptr || !owns_table()) return {};
  const Watched forgotten = *entry;
  watched[fd] = {};
  return forgotten;
}

/// An offset of -1 is the file's own position.
inline void report_transfer(const Timing& timing, Op op, int fd, int64_t offset, uint64_t length,
                            int64_t result) {
  Watched* entry = watched_at(fd);
  if (entry == nullptr) return;
  entry->stream_position = -1;
  Call call = timing.call(op, result, entry->handle);
  call.offset = offset >= 0 ? offset : position_of(fd) - (result > 0 ? result : 0);
  call.length = static_cast<int64_t>(length);
  if (call.offset >= 0) report(call);
}

/// stdio calls the kernel past the shim, so its transfers are told from how far the file's position moved.
inline void report_stream(const Timing& timing, Op op, int fd) {
  Watched* entry = watched_at(fd);
  if (entry == nullptr || entry->stream_position < 0) return;
  const int64_t moved = position_of(fd) - entry->stream_position;
  Call call = timing.call(op, moved, entry->handle);
  call.offset = entry->stream_position;
  call.length = moved;
  if (moved > 0) report(call);
  entry->stream_position += moved;
}

}  // namespace stoker::capture
