#include "engine/base/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "engine/base/error.h"

namespace stoker {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<int> signals_seen = 0;

void on_stop_signal(int number) {
  // Not the second: a terminal signals the whole group, and a parent may pass the same signal on.
  constexpr int kImpatient = 3;
  const int seen = ++signals_seen;
  if (seen == 1) first_signal = number;
  if (seen >= kImpatient) _exit(128 + number);
}

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before {};
    sigaction(number, nullptr, &before);
    const bool under_nohup = number == SIGHUP && before.sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(number, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // A parent may have left it ignored. The kernel would then discard exit codes, and failures read as 0.
  std::signal(SIGCHLD, SIG_DFL);
}

int stop_signal() { return first_signal; }

void throw_if_interrupted() {
  if (first_signal != 0) throw Stopped();
}

}  // namespace stoker
