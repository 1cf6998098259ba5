#include "workloads/capture/tracer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/spawn.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/base/units.h"
#include "workloads/capture/ring.h"

namespace stoker::capture {

std::string_view shim_bytes();

namespace {

int64_t monotonic_ns() { return std::chrono::steady_clock::now().time_since_epoch() / Duration(1); }

/// A file in memory, which the job reaches through this process. No folder need be writable or executable.
struct MemoryFile {
  MemoryFile(const char* name, size_t size) : fd(memfd_create(name, MFD_CLOEXEC)), size(size) {
    if (fd && ftruncate(fd.get(), static_cast<off_t>(size)) == 0)
      bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd.get(), 0);
    if (bytes == MAP_FAILED)
      throw Refusal(fmt::format("cannot share memory with the job: {}.", errno_text(errno)),
                    "Check this shell's limits (ulimit -a).");
  }
  MemoryFile(const MemoryFile&) = delete;
  ~MemoryFile() { munmap(bytes, size); }
  std::string path() const { return fmt::format("/proc/{}/fd/{}", getpid(), fd.get()); }

  Descriptor fd;
  size_t size;
  void* bytes = MAP_FAILED;
};

/// Empties the ring into the trace.
class Drain {
 public:
  Drain(Ring& ring, TraceWriter& trace) : ring_(ring), trace_(trace) {}

  void run(bool job_ended) {
    // A process that was killed while it reported leaves a gap.
    constexpr int64_t kLongestReport = 2'000'000'000;
    const uint64_t end = std::min(ring_.reserved.load(), next_ + Ring::kSlots);
    const bool skips = job_ended || monotonic_ns() - moved_ns_ > kLongestReport;
    bool in_gap = false;
    for (const uint64_t stuck_at = next_; next_ < end; ring_.consumed = next_) {
      if (ring_.committed[next_ % Ring::kSlots].load(std::memory_order_acquire) == next_ + 1) {
        take();
        in_gap = false;
      } else if (job_ended || (skips && (in_gap || next_ == stuck_at))) {
        if (!std::exchange(in_gap, true)) ++ring_.lost;
        ++next_;
      } else {
        if (next_ == stuck_at) return;
        break;
      }
    }
    moved_ns_ = monotonic_ns();
    attempt([&] { trace_.flush(); });
  }

  void finish() {
    attempt([&] { trace_.finish({monotonic_ns() - origin_ns_, ring_.lost}); });
  }

  std::string error;

 private:
  void attempt(const std::function<void()>& write) {
    try {
      if (error.empty()) write();
    } catch (const Error& failure) {
      error = failure.what();
    }
  }

  void take() {
    Call call;
    ring_.get(next_, 0, &call, sizeof call);
    // The job can write this memory.
    const bool is_sound =
        call.file < PATH_MAX && call.target < PATH_MAX && call.op <= Op::map && call.handle <= ring_.handles;
    if (is_sound) {
      paths_.resize(call.file + call.target);
      ring_.get(next_, sizeof call, paths_.data(), paths_.size());
      call.start_ns -= origin_ns_;
      const std::string_view paths = paths_;
      attempt([&] { trace_.add(call, paths.substr(0, call.file), paths.substr(call.file)); });
    }
    next_ += is_sound ? Ring::slots_of(call) : 1;
  }

  Ring& ring_;
  TraceWriter& trace_;
  const int64_t origin_ns_ = monotonic_ns();
  int64_t moved_ns_ = origin_ns_;
  uint64_t next_ = 0;
  std::string paths_;
};

pid_t start_job(const std::vector<std::string>& command, const MemoryFile& shim, const MemoryFile& ring,
                const sigset_t& mask) {
  std::string preload = "LD_PRELOAD=" + shim.path();
  if (const char* earlier = std::getenv("LD_PRELOAD")) preload += fmt::format(":{}", earlier);
  pid_t job = 0;
  const int error =
      spawn(job, command, {preload, fmt::format("{}={}", kRingVariable, ring.path())}, {.blocked = &mask});
  if (error != 0)
    throw Refusal(fmt::format("cannot run {}: {}.", printable(command[0]), errno_text(error)),
                  "Check the command after `--`.");
  return job;
}

/// Also reaps the job's orphans, which become children of this process.
bool has_ended(pid_t job, int& status) {
  for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) != 0;) {
    if (ended == job || ended < 0) return true;
  }
  return false;
}

/// Helpers such as Python's resource tracker end just after their parent.
bool orphans_run_on() {
  const int64_t deadline_ns = monotonic_ns() + 500'000'000;
  for (pid_t ended = 0; (ended = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (ended > 0) continue;
    if (monotonic_ns() > deadline_ns) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return false;
}

std::string reason_for_nothing(const Ring& ring, const std::string& folder, int exit_code) {
  const char* strace = "strace can trace such a job, and `stoker profile` reads its log";
  if (ring.processes == 0)
    return fmt::format(
        "The job loads no libraries of this system: it is linked statically, as Go programs are, or is "
        "setuid. {}.",
        strace);
  return fmt::format(
      "{}The job opened {} elsewhere, so check that its data is under {}. If it is, the job reads it in a "
      "container, on another "
      "host, or past libc, as with io_uring. Run `stoker capture` where the reads happen.",
      exit_code != 0 ? fmt::format("It ended with code {}, perhaps before it read anything. ", exit_code)
                     : "",
      plural(ring.other_opens, "file"), printable(folder));
}

}  // namespace

std::string find_program(const std::string& name) {
  const char* search_path = std::getenv("PATH");
  const bool is_path = name.find('/') != std::string::npos;
  for (const std::string& folder : is_path
                                       ? std::vector<std::string>{""}
                                       : split(search_path != nullptr ? search_path : "/bin:/usr/bin", ":")) {
    std::string path = is_path ? name : join_path(folder, name);
    if (access(path.c_str(), X_OK) == 0 && !is_folder(path)) return path;
  }
  throw Refusal(fmt::format("'{}' is no program that can be run.", printable(name)),
                "Give the job's words one by one after `--`, or as in: -- sh -c 'COMMAND'.");
}

Captured run_traced(const std::vector<std::string>& command, const std::string& folder, TraceWriter& trace) {
  const MemoryFile shim("stoker-shim", shim_bytes().size());
  shim_bytes().copy(static_cast<char*>(shim.bytes), shim.size);
  const MemoryFile shared("stoker-ring", sizeof(Ring));
  Ring& ring = *static_cast<Ring*>(shared.bytes);
  (std::filesystem::absolute(folder).lexically_normal() / "").string().copy(ring.roots[0], PATH_MAX - 1);
  (std::filesystem::path(absolute_path(folder)) / "").string().copy(ring.roots[1], PATH_MAX - 1);

  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&awaited, number);
  pthread_sigmask(SIG_BLOCK, &awaited, &before);
  Drain drain(ring, trace);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t job = start_job(command, shim, shared, before);

  int status = 0;
  while (!has_ended(job, status)) {
    const timespec tick{0, 20'000'000};
    siginfo_t sent{};
    const int number = sigtimedwait(&awaited, &sent, &tick);
    // The terminal signals the whole group, and so has told the job already.
    if (number > 0 && number != SIGCHLD && sent.si_code != SI_KERNEL) kill(job, number);
    drain.run(false);
  }
  drain.run(true);
  ring.closed = true;
  drain.finish();

  Captured captured{WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), trace.calls(),
                    ring.lost, orphans_run_on()};
  captured.write_error = drain.error;
  if (captured.calls == 0 && drain.error.empty())
    captured.why_nothing = reason_for_nothing(ring, folder, captured.exit_code);
  return captured;
}

}  // namespace stoker::capture
