// IOPS and latency: reads and writes of one size, at a queue depth or at a rate.
#include "workloads/common/workload.h"

#include "engine/base/units.h"
#include "workloads/common/suite_support.h"
#include "workloads/io/dataset.h"
#include "workloads/io/job.h"
#include "workloads/io/report/load.h"
#include "workloads/io/report/report.h"
#include "workloads/io/settings.h"

namespace stoker::io {
namespace {

void last_for(Request& run, const MixSpan& span) {
  IoSettings changes;
  changes.duration.set(span.ample_s());
  changes.write_to(run.options);
}

void shrink_io(Request& request, uint64_t slots) {
  const auto given = flags_of<IoSettings>(request.options);
  IoSettings small;
  small.size.set(slots * std::max<uint64_t>(16 * kMiB, 4 * *given.block_size));
  small.file_size.reset();
  small.duration.set(0.5);
  small.write_to(request.options);
}

}  // namespace

Workload workload() {
  static constexpr SuiteSupport kInSuites = {.shrink = shrink_io};
  return {.name = kName,
          .summary = "Measure IOPS, and latency against load (what-if only)",
          .actions = {Action::datagen, Action::run, Action::search, Action::configview},
          .folder_flag = std::string(kDataDirField.flag),
          .options = IoSettings().flags(),
          .examples =
              "stoker whatif io datagen -dd /mnt/nvme --size 100GiB\n"
              "stoker whatif io run -dd /mnt/nvme --read-percent 70 --rate 50000 --sync\n"
              "stoker whatif io search -dd /mnt/nvme --max-p99 1ms",
          .plan = plan_job,
          .clean = clean_file_set<claimed_blocks>,
          .search = plan_search,
          .last_for = last_for,
          .report = &report(),
          .suite = &kInSuites};
}

}  // namespace stoker::io
