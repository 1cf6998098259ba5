#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/files.h"

namespace stoker {

struct ProcessSpec {
  std::vector<std::string> arguments;    ///< the program first, looked up in PATH; no shell sees them
  std::vector<std::string> environment;  ///< "NAME=value" entries added to ours
  bool capture_errors = false;           ///< otherwise its standard error is ours
  int input = -1;                        ///< a descriptor to be its standard input; otherwise it has none
  bool ends_its_group = false;           ///< what it left running in the background is killed when it ends
};

/// A command line that the user wrote, for /bin/sh. Never build one from other text.
ProcessSpec shell_command(const std::string& command);

struct ProcessOutcome {
  int exit_code = 0;  ///< 128 + signal if it was killed
  bool timed_out = false;
  std::string output;
  std::string errors;
};

/// A child in a process group of its own, with no terminal, so that it can never prompt.
/// It starts without fork(), which is unsafe while direct I/O is in flight.
class Process {
 public:
  /// Throws a Failure if the program cannot be started.
  explicit Process(const ProcessSpec& spec);
  Process(const Process&) = delete;
  /// Kills the group if the child still runs.
  ~Process();

  /// Waits up to `seconds` (0: not at all) and returns the outcome once the child has ended.
  std::optional<ProcessOutcome> poll(double seconds = 0);
  /// What a running child has written so far, from an offset on.
  std::string output_from(size_t offset) const;
  std::string errors_from(size_t offset) const;
  /// On both streams together.
  uint64_t bytes_written() const;
  /// Frees what lies before these offsets, which the outcome then lacks. A child may talk for days.
  void forget(size_t output_offset, size_t errors_offset);
  /// Signals the child and what it started.
  void send_signal(int number) const;

 private:
  int pid_ = -1;
  bool ends_its_group_;
  Descriptor output_;
  Descriptor errors_;
  size_t output_start_ = 0;
  size_t errors_start_ = 0;
  std::optional<ProcessOutcome> outcome_;
};

/// Runs a child to its end. A stop signal is passed on to it unless `finish_if_interrupted`;
/// after the timeout it is killed.
ProcessOutcome run_process(const ProcessSpec& spec, std::optional<double> timeout_s = {},
                           bool finish_if_interrupted = false);

/// The path of this binary.
std::string own_executable();

}  // namespace stoker
