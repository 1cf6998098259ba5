#include "engine/base/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "engine/base/error.h"
#include "engine/base/signals.h"
#include "engine/base/spawn.h"
#include "engine/base/threads.h"
#include "engine/base/time.h"

namespace stoker {
namespace {

std::string captured_text(const Descriptor& file, size_t offset = 0) {
  std::string text;
  char piece[1 << 16];
  for (ssize_t got = 0;
       (got = pread(file.get(), piece, sizeof piece, static_cast<off_t>(offset + text.size()))) > 0;) {
    text.append(piece, got);
  }
  return text;
}

}  // namespace

ProcessSpec shell_command(const std::string& command) { return {.arguments = {"/bin/sh", "-c", command}}; }

// Output goes to files in memory rather than pipes: a child never blocks on it, and a daemon that
// the child leaves behind cannot keep us waiting.
Process::Process(const ProcessSpec& spec)
    : ends_its_group_(spec.ends_its_group),
      output_(memfd_create("output", MFD_CLOEXEC)),
      errors_(spec.capture_errors ? memfd_create("errors", MFD_CLOEXEC) : -1) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (spec.input >= 0) posix_spawn_file_actions_adddup2(&actions, spec.input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output_.get(), STDOUT_FILENO);
  if (errors_) posix_spawn_file_actions_adddup2(&actions, errors_.get(), STDERR_FILENO);
  const int error = spawn(pid_, spec.arguments, spec.environment, {.files = &actions, .own_session = true});
  posix_spawn_file_actions_destroy(&actions);
  if (error == EAGAIN || error == ENOMEM) {
    throw Failure(fmt::format("cannot start {}: {}.", spec.arguments[0], errno_text(error)),
                  kRaiseThreadLimit);
  }
  if (error != 0) {
    throw Failure(fmt::format("cannot start {}: {}.", spec.arguments[0], errno_text(error)),
                  "Install it, or check that it is on the PATH.");
  }
}

Process::~Process() {
  if (outcome_) return;
  send_signal(SIGKILL);
  poll(5);  // A child stuck in a hung mount cannot be reaped.
}

std::optional<ProcessOutcome> Process::poll(double seconds) {
  const TimePoint deadline = std::chrono::steady_clock::now() + from_seconds(seconds);
  while (!outcome_) {
    // Until the child is reaped, no other group can have its number.
    if (siginfo_t ended{};
        waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0) {
      if (ends_its_group_ && ended.si_pid != 0) send_signal(SIGKILL);
      int status = 0;
      waitpid(pid_, &status, WNOHANG);
      outcome_ =
          ProcessOutcome{.exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
                         .output = captured_text(output_, output_start_),
                         .errors = captured_text(errors_, errors_start_)};
    } else if (std::chrono::steady_clock::now() >= deadline) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  return outcome_;
}

std::string Process::output_from(size_t offset) const { return captured_text(output_, offset); }
std::string Process::errors_from(size_t offset) const { return captured_text(errors_, offset); }

uint64_t Process::bytes_written() const {
  uint64_t bytes = 0;
  for (const Descriptor* file : {&output_, &errors_}) {
    if (struct stat status{}; fstat(file->get(), &status) == 0) bytes += status.st_size;
  }
  return bytes;
}

void Process::forget(size_t output_offset, size_t errors_offset) {
  const auto free_before = [](const Descriptor& file, size_t& start, size_t offset) {
    if (std::exchange(start, offset) != offset)
      fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(offset));
  };
  free_before(output_, output_start_, output_offset);
  free_before(errors_, errors_start_, errors_offset);
}

void Process::send_signal(int number) const {
  if (!outcome_) kill(-pid_, number);
}

ProcessOutcome run_process(const ProcessSpec& spec, std::optional<double> timeout_s,
                           bool finish_if_interrupted) {
  const TimePoint started = std::chrono::steady_clock::now();
  Process child(spec);
  bool signalled = finish_if_interrupted;
  for (;;) {
    if (const auto outcome = child.poll(0.02)) return *outcome;
    if (stop_signal() != 0 && !std::exchange(signalled, true)) child.send_signal(stop_signal());
    if (timeout_s && to_seconds(std::chrono::steady_clock::now() - started) > *timeout_s) break;
  }
  child.send_signal(SIGKILL);
  ProcessOutcome outcome = child.poll(5).value_or(ProcessOutcome{.exit_code = 128 + SIGKILL});
  outcome.timed_out = true;
  return outcome;
}

std::string own_executable() { return absolute_path("/proc/self/exe"); }

}  // namespace stoker
