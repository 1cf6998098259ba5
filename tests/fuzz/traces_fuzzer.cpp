// For libFuzzer; scripts/fuzz runs it. An input is Stoker's trace of a job, or strace's or DFTracer's log.
#include <fstream>

#include "engine/base/error.h"
#include "workloads/capture/foreign.h"
#include "workloads/capture/profile.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace stoker;
  static const TemporaryFolder folder;
  const std::string path = folder / "trace";
  std::ofstream(path).write(data, static_cast<std::streamsize>(size));
  try {
    const capture::OpenedTrace trace({path}, std::nullopt);
    const capture::Survey survey = capture::survey(trace.path());
    if (survey.calls > 0) capture::profile(trace.path(), survey, {});
  } catch (const Refusal&) {
    // A clear refusal is a right answer.
  }
  return 0;
}
