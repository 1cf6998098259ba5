#include "workloads/checkpoint/report/report.h"

#include "engine/base/units.h"
#include "reporting/metrics/method.h"
#include "reporting/metrics/mix_report.h"
#include "workloads/checkpoint/report/metrics.h"
#include "workloads/checkpoint/report/rules.h"
#include "workloads/checkpoint/report/score.h"

namespace stoker::checkpoint {
namespace {

bool is_of_restores(const Metric& figure) {
  return figure.key == metric::kReadRate.key || figure.key == metric::kReadDuration.key;
}

bool read_ahead(const Result& earlier, const Result& /*later*/, const Metric* figure) {
  const bool buffered =
      earlier.run.store_kind().has_file_system && lookup(earlier.tunables, "o_direct") != true;
  return buffered && (figure != nullptr ? is_of_restores(*figure)
                                        : lookup(earlier.tunables, "num_checkpoints_read") != 0);
}

/// Only objects of one part were written otherwise, and those matter only where files are small.
bool put_whole(const Result& earlier, const Result& /*later*/, const Metric* figure) {
  return earlier.run.store_kind().has_objects && (figure == nullptr || !is_of_restores(*figure)) &&
         earlier.needs.space_bytes <= earlier.needs.files * 128 * kMiB;
}

std::vector<MethodChange> checkpoint_method_changes() {
  return {{2, "restores without read-ahead, as the reference does", read_ahead},
          {2, "saves even a small object as a multipart upload, as the reference does", put_whole}};
}

}  // namespace

const WorkloadReport& report() {
  using enum Tunable::Bearing;
  static constexpr MixReport kInMixes = {.comes_in_bursts = true};
  static const WorkloadReport report = {.workload = "checkpointing",
                                        .scorers = {checkpoint_scorer()},
                                        .rules = rules,
                                        .submission = &submission(),
                                        .mix = &kInMixes,
                                        .tunables = {{"interval", none},
                                                     {"accelerator", none},
                                                     {"accelerator_memory_gb", none},
                                                     {"read_streams", load, true}},
                                        .method_changes = checkpoint_method_changes,
                                        .answer = answer_for};
  return report;
}

}  // namespace stoker::checkpoint
