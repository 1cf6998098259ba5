#include <fcntl.h>
#include <fmt/core.h>
#include <liburing.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/units.h"
#include "engine/storage/posix/driver.h"
#include "engine/storage/posix/pinned_buffers.h"

namespace stoker {
namespace {

// Older headers lack these; the kernel is asked either way.
constexpr unsigned kSingleIssuer = 1U << 12;
constexpr unsigned kDeferTaskWork = 1U << 13;
constexpr unsigned kFlagTaskWork = 1U << 9;
constexpr unsigned kTaskWorkWaits = 1U << 2;

constexpr unsigned kSubmissionEntries = 64;
/// Storage often ends many requests at once, and then idles until it gets more. So after a sleep the first
/// few are replaced at once. Batches then grow with the work that storage has been given meanwhile.
constexpr unsigned kFirstBatch = 2;
constexpr unsigned kCompletionsToGrowByOne = 2;
constexpr unsigned kFileSlots = 256;
constexpr uint64_t kMostCompletionEntries = 65536;
/// A cached read is copied inside the submit call, so each turn submits little, and timers stay punctual.
constexpr uint64_t kInlineBytesInATurn = kMiB;

void prepare(io_uring_sqe* entry, Call& call) {
  switch (call.code) {
    case Call::Code::open:
      io_uring_prep_openat(entry, call.fd, static_cast<const char*>(call.data), static_cast<int>(call.length),
                           (call.length & O_CREAT) != 0 ? 0666 : 0);
      break;
    case Call::Code::read:
      io_uring_prep_read(entry, call.fd, call.data, call.length, call.offset);
      break;
    case Call::Code::read_vector:
      io_uring_prep_readv(entry, call.fd, static_cast<const iovec*>(call.data), call.length, call.offset);
      break;
    case Call::Code::write:
      io_uring_prep_write(entry, call.fd, call.data, call.length, call.offset);
      break;
    case Call::Code::fsync:
      io_uring_prep_fsync(entry, call.fd, 0);
      break;
    case Call::Code::fdatasync:
      io_uring_prep_fsync(entry, call.fd, IORING_FSYNC_DATASYNC);
      break;
    case Call::Code::drop_cache:
      io_uring_prep_fadvise(entry, call.fd, call.offset, call.length, POSIX_FADV_DONTNEED);
      break;
    case Call::Code::no_read_ahead:
      io_uring_prep_fadvise(entry, call.fd, 0, 0, POSIX_FADV_RANDOM);
      break;
    case Call::Code::close:
      io_uring_prep_close(entry, call.fd);
      break;
  }
  if (call.slow) entry->flags |= IOSQE_ASYNC;
  if (call.slot >= 0) {
    entry->fd = call.slot;
    entry->flags |= IOSQE_FIXED_FILE;
  }
  io_uring_sqe_set_data(entry, &call);
}

class UringDriver final : public Driver {
 public:
  explicit UringDriver(uint64_t in_flight) {
    set_up_ring(in_flight);
    if (const auto missing = missing_feature(in_flight)) {
      io_uring_queue_exit(&ring_);
      throw Refusal(fmt::format("this kernel's io_uring lacks {}", *missing));
    }
    // The kernel's workers would otherwise ignore a NUMA binding, and taskset.
    if (cpu_set_t own; sched_getaffinity(0, sizeof own, &own) == 0)
      io_uring_register_iowq_aff(&ring_, sizeof own, &own);
  }
  UringDriver(const UringDriver&) = delete;
  ~UringDriver() override { io_uring_queue_exit(&ring_); }

  bool exchange() override {
    fill_submissions();
    const bool kernel_has_more =
        (IO_URING_READ_ONCE(*ring_.sq.kflags) & (kTaskWorkWaits | IORING_SQ_CQ_OVERFLOW)) != 0;
    if (io_uring_sq_ready(&ring_) > 0 || (kernel_has_more && io_uring_cq_ready(&ring_) == 0))
      check(io_uring_submit(&ring_));
    const bool copied = deliver_copies();
    return deliver() || copied || (!queued_.empty() && started_ < capacity_);
  }

  void wait(std::optional<TimePoint> deadline) override {
    delivered_awake_ = 0;
    io_uring_cqe* first = nullptr;
    __kernel_timespec timeout{};
    if (deadline) {
      const int64_t nanoseconds = std::max<int64_t>((*deadline - now()).count(), 0);
      timeout = {.tv_sec = nanoseconds / 1'000'000'000, .tv_nsec = nanoseconds % 1'000'000'000};
    }
    check(io_uring_wait_cqe_timeout(&ring_, &first, deadline ? &timeout : nullptr));
  }

  void wake() override { eventfd_write(wakeup_.get(), 1); }

  void pin(std::shared_ptr<const Buffer> buffer) override { pinned_.add(ring_, std::move(buffer)); }

  int enlist(int fd) override {
    if (files_.empty()) {
      files_.assign(kFileSlots, -1);
      io_uring_register_files(&ring_, files_.data(), kFileSlots);
    }
    const auto slot = static_cast<unsigned>(std::ranges::find(files_, -1) - files_.begin());
    if (slot == kFileSlots || io_uring_register_files_update(&ring_, slot, &fd, 1) != 1) return -1;
    files_[slot] = fd;
    return static_cast<int>(slot);
  }

  void discharge(int slot) override {
    files_[slot] = -1;
    io_uring_register_files_update(&ring_, slot, &files_[slot], 1);
  }

 private:
  void set_up_ring(uint64_t in_flight) {
    const uint64_t entries =
        std::clamp<uint64_t>(std::bit_ceil(in_flight + 2), 2 * kSubmissionEntries, kMostCompletionEntries);
    capacity_ = entries - 1;
    int result = 0;
    // Deferred task work (Linux 6.1) runs completions in our own wait rather than by interrupting us.
    for (const unsigned extra : {kSingleIssuer | kDeferTaskWork | kFlagTaskWork, 0U}) {
      io_uring_params parameters{};
      parameters.flags = IORING_SETUP_CQSIZE | extra;
      parameters.cq_entries = static_cast<unsigned>(entries);
      result = io_uring_queue_init_params(kSubmissionEntries, &ring_, &parameters);
      if (result != -EINVAL) break;
    }
    if (result == -EPERM)
      throw Refusal("io_uring is forbidden (by kernel.io_uring_disabled or a seccomp filter)");
    if (result == -ENOSYS) throw Refusal("io_uring is missing (it takes Linux 5.15) or hidden by a sandbox");
    if (result == -ENOMEM) throw Refusal("io_uring lacks memory that it may lock (ulimit -l)");
    if (result == -EMFILE) throw Refusal("the limit on open files (ulimit -n) leaves none for io_uring");
    if (result < 0) throw Refusal(fmt::format("io_uring cannot be set up: {}", errno_text(-result)));
  }

  std::optional<std::string> missing_feature(uint64_t in_flight) {
    if (!wakeup_) return "a descriptor to wake it (ulimit -n)";
    if ((ring_.features & IORING_FEAT_EXT_ARG) == 0) return "timed waits (Linux 5.11)";
    // By default four workers a core serve blocking calls, which would cap what is in flight.
    const auto wanted = static_cast<unsigned>(std::min(in_flight + 4, kMostCompletionEntries));
    unsigned workers[2] = {wanted, wanted};
    if (io_uring_register_iowq_max_workers(&ring_, workers) < 0) return "worker limits (Linux 5.15)";
    return std::nullopt;
  }

  void enqueue(Call& call) override { queued_.push_back(&call); }

  void fill_submissions() {
    if (!wakeup_armed_ && io_uring_sq_space_left(&ring_) > 0) {
      io_uring_sqe* entry = io_uring_get_sqe(&ring_);
      io_uring_prep_poll_add(entry, wakeup_.get(), POLLIN);
      io_uring_sqe_set_data(entry, nullptr);
      wakeup_armed_ = true;
    }
    uint64_t inline_bytes = 0;
    while (!queued_.empty() && started_ < capacity_ && inline_bytes < kInlineBytesInATurn) {
      Call& call = *queued_.front();
      if (call.never_waits) {
        copies_.push_back(&call);
      } else {
        io_uring_sqe* entry = io_uring_get_sqe(&ring_);
        if (entry == nullptr) break;
        prepare(entry, call);
        pinned_.apply(entry, call);
        ++started_;
      }
      queued_.pop_front();
      if (!call.slow && (call.code == Call::Code::read || call.code == Call::Code::write))
        inline_bytes += call.length;
    }
  }

  bool deliver_copies() {
    for (Call* call : copies_) {
      call->result = perform_blocking(*call);
      call->completion->finish_one();
    }
    const bool any = !copies_.empty();
    copies_.clear();
    return any;
  }

  bool deliver() {
    io_uring_cqe* events[kSubmissionEntries];
    const auto batch =
        std::min<uint64_t>(kFirstBatch + delivered_awake_ / kCompletionsToGrowByOne, kSubmissionEntries);
    const unsigned count = io_uring_peek_batch_cqe(&ring_, events, batch);
    Call* calls[kSubmissionEntries];
    for (unsigned i = 0; i < count; ++i) {
      calls[i] = static_cast<Call*>(io_uring_cqe_get_data(events[i]));
      if (calls[i] != nullptr) calls[i]->result = events[i]->res;
    }
    io_uring_cq_advance(&ring_, count);
    delivered_awake_ += count;
    for (unsigned i = 0; i < count; ++i) {
      if (calls[i] == nullptr) {
        eventfd_t ignored = 0;
        eventfd_read(wakeup_.get(), &ignored);
        wakeup_armed_ = false;
      } else {
        --started_;
        calls[i]->completion->finish_one();
      }
    }
    return count > 0;
  }

  /// The passing errors are retried by the next turn. After any other, completions may be lost.
  static void check(int result) {
    if (result >= 0 || result == -ETIME || result == -EINTR || result == -EAGAIN || result == -EBUSY) return;
    throw Failure(fmt::format("io_uring failed: {}.", errno_text(-result)), "Try --driver threads.");
  }

  io_uring ring_{};
  PinnedBuffers pinned_;
  std::vector<int> files_;  ///< registered with the ring, by slot
  Descriptor wakeup_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  bool wakeup_armed_ = false;
  std::deque<Call*> queued_;
  std::vector<Call*> copies_;
  uint64_t delivered_awake_ = 0;  ///< completions since the last sleep
  uint64_t started_ = 0;
  uint64_t capacity_ = 0;
};

}  // namespace

std::unique_ptr<Driver> make_uring_driver(uint64_t in_flight) {
  return std::make_unique<UringDriver>(in_flight);
}

}  // namespace stoker
