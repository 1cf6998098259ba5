#pragma once

#include <coroutine>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "engine/async/poller.h"
#include "engine/storage/buffer.h"

namespace stoker {

/// Awaited for the system calls that were started with it. That wait cannot be cancelled.
class Completion {
 public:
  void expect_one() { ++pending_; }
  void finish_one() {
    if (--pending_ == 0 && waiter_) waiter_.resume();
  }

  struct [[nodiscard]] Awaiter {
    Completion* completion;
    bool await_ready() const noexcept { return completion->pending_ == 0; }
    void await_suspend(std::coroutine_handle<> waiter) const noexcept { completion->waiter_ = waiter; }
    void await_resume() const noexcept { completion->waiter_ = nullptr; }
  };
  Awaiter all() { return {this}; }

 private:
  int pending_ = 0;
  std::coroutine_handle<> waiter_;
};

/// One system call. It stays where it is until its completion has been awaited.
struct Call {
  enum class Code { open, read, read_vector, write, fsync, fdatasync, drop_cache, no_read_ahead, close };
  Code code = Code::read;
  int fd = -1;           ///< the file, or the folder from which an open starts
  void* data = nullptr;  ///< the buffer, the iovecs, or the path of an open
  uint32_t length = 0;   ///< bytes, iovecs, or the flags of an open
  uint64_t offset = 0;
  /// It may block or take long even when asked not to, so it must not start on the loop's thread.
  bool slow = false;
  /// A read that only copies memory. io_uring would hand it to a worker, at the price of two thread switches.
  bool never_waits = false;
  int slot = -1;   ///< from Driver::enlist(), for the same file as `fd`
  int result = 0;  ///< a count, a descriptor, or a negative errno value
  Completion* completion = nullptr;
};

/// Makes the call on this thread, and returns what belongs in Call::result.
int perform_blocking(const Call& call);

/// Carries system calls for one loop, and is that loop's wait.
class Driver : public Poller {
 public:
  void start(Call& call, Completion& completion) {
    call.completion = &completion;
    completion.expect_one();
    enqueue(call);
  }
  /// See DirectBuffers::pin().
  virtual void pin(std::shared_ptr<const Buffer> /*buffer*/) {}
  /// Makes calls on the file cheaper, where the driver can. Returns its slot, or -1.
  virtual int enlist(int /*fd*/) { return -1; }
  virtual void discharge(int /*slot*/) {}

 protected:
  virtual void enqueue(Call& call) = 0;
};

/// `in_flight` is the most calls at once. Throws a Refusal that says why io_uring cannot be used.
std::unique_ptr<Driver> make_uring_driver(uint64_t in_flight);

/// A thread for each call in flight.
std::unique_ptr<Driver> make_thread_driver();

}  // namespace stoker
