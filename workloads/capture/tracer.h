#pragma once

#include <string>
#include <vector>

#include "workloads/capture/trace_file.h"

namespace stoker::capture {

struct Captured {
  int exit_code = 0;  ///< 128 + signal if the job was killed
  uint64_t calls = 0;
  uint64_t lost_calls = 0;
  bool left_children = false;
  std::string why_nothing;  ///< the likely reason, if no call was seen
  std::string write_error;  ///< why the trace is cut short, if it is
};

/// The path of a job's program. Refuses one that cannot be run.
std::string find_program(const std::string& name);

/// Runs the job on this process's terminal and streams, passes signals on to it, and writes its calls under
/// the folder. Whatever happens to the trace, the job runs to its end.
Captured run_traced(const std::vector<std::string>& command, const std::string& folder, TraceWriter& trace);

}  // namespace stoker::capture
