// IOPS and latency: reads and writes of one size, at a queue depth or at a rate.
#include "workloads/common/workload.h"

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

}  // namespace

Workload workload() {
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
          .report = &report()};
}

}  // namespace stoker::io
