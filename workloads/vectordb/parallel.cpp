#include "workloads/vectordb/parallel.h"

#include <omp.h>

#include <algorithm>
#include <exception>

#include "engine/async/offload.h"
#include "engine/base/threads.h"
#include "engine/base/units.h"

namespace stoker::vectordb {

void parallel_for(uint64_t count, uint64_t piece, const std::function<void(uint64_t, uint64_t)>& work) {
  const uint64_t pieces = divide_up(count, piece);
  std::atomic<bool> failed = false;
  std::exception_ptr error;
  // Each thread that leads a region gets a team of its own. Twice as many are tried, since the kernel may
  // still count the last few when the team starts.
  // True at first, to keep it out of .tbss: with only that section, mold 1.10 can begin the read-only
  // segment in an unmapped page, and the program then cannot start.
  static thread_local bool lacks_team = true;
  if (lacks_team && pieces > 1 && omp_in_parallel() == 0) {
    require_threads(2 * static_cast<size_t>(omp_get_max_threads() - 1));
    lacks_team = false;
  }
#pragma omp parallel for schedule(dynamic) if (pieces > 1)
  for (uint64_t i = 0; i < pieces; ++i) {
    if (failed) continue;
    try {
      work(i * piece, std::min(count, (i + 1) * piece));
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
}

Task<void> compute(Session& session, std::string label, uint64_t total,
                   const std::function<void(const Advance&)>& work) {
  const std::function<void()> job = [&] {
    ProgressLine line(label);
    std::atomic<uint64_t> done = 0;
    work([&](uint64_t units) {
      if (session.stopping()) throw Stopped();
      const double share =
          static_cast<double>(done += units) / static_cast<double>(std::max<uint64_t>(total, 1));
      if (session.cluster().rank() == 0) line.update(std::min(share, 1.0));
    });
  };
  co_await offload(session.loop(), job);
}

}  // namespace stoker::vectordb
