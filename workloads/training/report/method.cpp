#include "workloads/training/report/method.h"

#include "reporting/metrics/method.h"

namespace stoker::training {
namespace {

std::string loader_of(const Result& run) { return lookup_text(run.tunables, "loader"); }

/// A run that names another library still has the earlier loader.
bool would_slide(const Result& earlier, const Result& later, const Metric* /*metric*/) {
  return earlier.run.store_kind().has_objects && loader_of(earlier) == "window" &&
         (!later.run.store_kind().has_objects || loader_of(later) == kSlidingWindow);
}

/// A local file system answers a stat from memory, in under a microsecond.
bool would_stat(const Result& earlier, const Result& /*later*/, const Metric* /*metric*/) {
  return used_network_file_system(earlier) &&
         (loader_of(earlier) == "batch" || loader_of(earlier) == "window");
}

}  // namespace

std::vector<MethodChange> method_changes() {
  return {{2, "reads objects as s3dlio does, in ranges and through a sliding window", would_slide},
          {2, "makes the reference's stat calls for each file that it reads", would_stat}};
}

}  // namespace stoker::training
