#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include "engine/base/json.h"
#include "engine/base/log_relay.h"
#include "engine/base/signals.h"
#include "engine/cluster/launch.h"
#include "engine/cluster/start_gate.h"

namespace stoker {
namespace {

int report_descriptor = -1;
char roll_call_answer[64] = {};
void (*usual_termination)(int) = nullptr;

std::string marked_line(const Json& message) {
  return std::string(kLaunchMark) + dump_json(message, -1) + "\n";
}

void write_whole(int descriptor, std::string_view line) {
  for (std::string_view left = line; !left.empty();) {
    const ssize_t written = write(descriptor, left.data(), left.size());
    if (written < 0 && errno != EINTR) return;  // The launcher is gone, and there is nobody to tell.
    if (written > 0) left.remove_prefix(written);
  }
}

/// When a rank dies, mpirun terminates the rest but does not always say which it was. Those that are left
/// answer, and the launcher sees who does not.
void answer_roll_call(int number) {
  const int saved = errno;
  write_whole(STDERR_FILENO, roll_call_answer);
  errno = saved;
  usual_termination(number);
}

/// The launcher closes our input to stop the job, and so does its death.
void stop_when_input_ends() {
  bool connected = false;
  char byte = 0;
  std::string line;
  for (ssize_t got = 1; got > 0 || (got < 0 && errno == EINTR);) {
    got = read(STDIN_FILENO, &byte, 1);
    connected = connected || got > 0;
    if (got <= 0 || StartGate::own() == nullptr) continue;
    line += byte;
    if (byte == '\n') StartGate::own()->take_order(std::exchange(line, {}));
  }
  if (connected) kill(getpid(), SIGINT);
}

}  // namespace

std::optional<std::string> launch_briefing() {
  const char* text = std::getenv(kBriefingVariable);
  return text == nullptr ? std::nullopt : std::optional<std::string>(text);
}

void attach_to_launcher(int rank) {
  // Some of MPI's transports print warnings on standard output, which could land inside a report.
  report_descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const char* live = std::getenv(kLiveStatusVariable);
  log::relay_to(
      [rank](std::string_view kind, std::string_view text) {
        // One rank's progress stands for all.
        if (rank != 0 && (kind == "status" || kind == "info")) return;
        write_whole(STDERR_FILENO, marked_line({{"rank", rank}, {"kind", kind}, {"text", text}}));
      },
      live != nullptr && *live == '1');
  marked_line({{"rank", rank}, {"kind", "present"}}).copy(roll_call_answer, sizeof roll_call_answer - 1);
  catch_stop_signals();
  struct sigaction action {};
  sigaction(SIGTERM, nullptr, &action);
  usual_termination = std::exchange(action.sa_handler, answer_roll_call);
  sigaction(SIGTERM, &action, nullptr);
  if (rank == 0) std::thread(stop_when_input_ends).detach();
}

void report_to_launcher(const Json& report) { write_whole(report_descriptor, marked_line(report)); }

}  // namespace stoker
