#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <exception>
#include <new>

#include "cli/commands/parser.h"
#include "cli/dispatch.h"
#include "engine/base/error.h"
#include "engine/base/log.h"
#include "engine/base/private_text.h"
#include "engine/base/signals.h"
#include "engine/cluster/launch.h"
#include "engine/cluster/world.h"
#include "engine/host/thread_limit.h"
#include "engine/record/common_findings.h"
#include "engine/record/result.h"
#include "engine/run/run_job.h"
#include "runner/ranks.h"

namespace stoker {
namespace {

Outcome outcome_of_error(Verdict verdict, const FindingKind& kind, const std::string& cause) {
  // It may quote a configuration file, and it ends up in the logs of CI.
  const std::string message = hide_credentials(cause);
  // Rank 0 says what all ranks refused.
  if (verdict != Verdict::refused || !is_follower()) log::error(message);
  return {.verdict = verdict, .findings = {{kind, message}}};
}

Outcome dispatch_safely(const std::vector<std::string>& words) {
  try {
    if (launch_briefing()) attach_to_launcher(launched_as().value_or(LaunchedAs{}).rank);
    return dispatch(words);
  } catch (const Refusal&) {
    return outcome_of_error(Verdict::refused, kRefused, describe(std::current_exception()));
  } catch (const Stopped&) {
    return outcome_of_error(Verdict::error, kInterrupted, "interrupted.");
  } catch (const std::exception&) {
    return outcome_of_error(Verdict::error, kBroke, describe(std::current_exception()));
  }
}

Json document_of(const Outcome& outcome) {
  Json document = {{"format_version", kResultFormat},
                   {"verdict", outcome.verdict},
                   {"driver", nullptr},
                   {"run_dir", nullptr},
                   {"findings", outcome.findings},
                   {"metrics", Json::object()}};
  document.update(outcome.document);
  return document;
}

/// Prints the outcome, and returns the exit code.
int present(const Outcome& outcome, bool as_json) {
  // A run's report names its error too, but scripts and --json users look for errors here.
  if (!outcome.text.empty() && outcome.verdict == Verdict::error && !outcome.findings.empty() &&
      (as_json || isatty(STDOUT_FILENO) != 1 || isatty(STDERR_FILENO) != 1)) {
    log::error(outcome.findings[0].message);
  }
  const std::string output = as_json ? dump_json(document_of(outcome)) + "\n" : outcome.text;
  std::FILE* const stream = outcome.text_goes_to_errors ? stderr : stdout;
  const bool printed =
      std::fwrite(output.data(), 1, output.size(), stream) == output.size() && std::fflush(stream) == 0;
  // A reader that went away wanted no more; output lost to a full disk is an error.
  if (!printed && errno != EPIPE && errno != EIO && errno != EBADF) {
    log::error("cannot write to standard output: " + errno_text(errno) + ".");
    return static_cast<int>(Verdict::error);
  }
  if (outcome.exit_code) return *outcome.exit_code;
  const int signal =
      std::max(stop_signal(), static_cast<int>(lookup_number(outcome.document, "signal").value_or(0)));
  return outcome.verdict == Verdict::error && signal != 0 ? 128 + signal : static_cast<int>(outcome.verdict);
}

/// Otherwise a data file would get the number of a closed one, and messages would be written into it.
void fill_standard_descriptors() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

/// Memory may run out where no handler can catch it, such as in a destructor, and then nothing more can be
/// composed. So the message is made beforehand. Any other uncaught error is a bug, and keeps its core dump.
void prepare_last_words(bool as_json) {
  const std::string cause = describe(std::make_exception_ptr(std::bad_alloc()));
  static const std::string message = "error: " + cause + "\n";
  static const std::string document =
      as_json ? dump_json(document_of({.verdict = Verdict::error, .findings = {{kBroke, cause}}})) + "\n"
              : "";
  static const std::terminate_handler usual = std::get_terminate();
  std::set_terminate([] {
    try {
      if (std::current_exception()) throw;
    } catch (const std::bad_alloc&) {
      static std::atomic_flag spoken;
      while (spoken.test_and_set()) pause();
      std::fputs(message.c_str(), stderr);
      if (!is_follower()) std::fputs(document.c_str(), stdout);
      std::fflush(stdout);
      _exit(static_cast<int>(Verdict::error));
    } catch (...) {  // NOLINT(bugprone-empty-catch): the usual handler names it
    }
    usual();
  });
}

int run(const std::vector<std::string>& words) {
  const OutputSwitches output = read_output_switches(words);
  if (*output.quiet) log::set_level(log::Level::quiet);
  if (*output.verbose) log::set_level(log::Level::verbose);
  fill_standard_descriptors();
  catch_stop_signals();
  raise_thread_limit();
  prepare_last_words(*output.json);

  const Outcome outcome = dispatch_safely(words);
  const int code = is_follower() ? 0 : present(outcome, *output.json);
  // After an error that the other ranks know nothing of, leaving without a word makes mpirun end them.
  if (outcome.verdict == Verdict::error && outcome.document.empty())
    return std::max(code, static_cast<int>(Verdict::error));
  leave_mpi();
  return code;
}

}  // namespace
}  // namespace stoker

int main(int argc, char** argv) {
  const int code = stoker::run({argv + 1, argv + argc});
  if (stoker::io_was_abandoned()) {
    // Threads stuck in a hung mount can delay the exit; whoever reads our output need not wait for them.
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    _exit(code);
  }
  return code;
}
