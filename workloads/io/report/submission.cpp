// The figures that a plan and a summary take from runs of any shape.
#include "engine/base/units.h"
#include "reporting/catalog/submission_spec.h"
#include "reporting/metrics/load_curve.h"
#include "workloads/io/report/load.h"
#include "workloads/io/report/metrics.h"
#include "workloads/io/report/report.h"

namespace stoker::io {
namespace {

// Smaller blocks do not show a system's bandwidth, nor larger ones its IOPS.
constexpr uint64_t kLeastBandwidthBlock = 128 * kKiB;
constexpr uint64_t kLargestIopsBlock = 16 * kKiB;

/// Whether it only reads or only writes, one block a request, past the page cache.
bool is_plain(const Load& load, bool writes) {
  return (writes ? !load.reads() : !load.writes()) && load.chain == 1 && !load.buffered && !load.open_each;
}

template <bool kWrites>
std::optional<double> bandwidth_in(const Result& run) {
  const auto load = run.settings.get<Load>();
  if (!is_plain(load, kWrites) || load.rate || load.block_bytes < kLeastBandwidthBlock) return std::nullopt;
  return metric::kRate.number(run.metrics);
}

template <bool kWrites>
std::optional<double> random_iops_in(const Result& run) {
  const auto load = run.settings.get<Load>();
  if (!is_plain(load, kWrites) || load.rate || load.sequential || load.block_bytes > kLargestIopsBlock)
    return std::nullopt;
  return (run.run.action == Action::search ? metric::kMaxIops : metric::kIops).number(run.metrics);
}

std::optional<double> opens_in(const Result& run) { return metric::kOpens.number(run.metrics); }

/// At the rate that a run was given, or where a plan loads latency-bound work.
std::optional<double> loaded_read_p99_in(const Result& run) {
  constexpr double kPlannedLoadPercent = 70;
  const auto load = run.settings.get<Load>();
  if (!is_plain(load, false) || load.sequential || load.block_bytes > kLargestIopsBlock) return std::nullopt;
  if (load.rate && run.verdict == Verdict::pass) return metric::kRead.at(Percentile::p99).number(run.metrics);
  const std::optional<load_curve::Curve> curve = load_curve::curve_in(run);
  if (!curve) return std::nullopt;
  return curve->latency_at(curve->rate_at(kPlannedLoadPercent).value_or(0), Percentile::p99);
}

}  // namespace

const SubmissionSpec& submission() {
  using enum PlanFigure::Kind;
  static const SubmissionSpec spec = {
      .plan_figures = {{.kind = read_rate, .value = bandwidth_in<false>},
                       {.kind = write_rate, .value = bandwidth_in<true>},
                       {.kind = read_latency, .value = loaded_read_p99_in}},
      .peak_figures = {{"read_bytes_per_s", "Read bandwidth", Unit::bytes_per_s, bandwidth_in<false>},
                       {"write_bytes_per_s", "Write bandwidth", Unit::bytes_per_s, bandwidth_in<true>},
                       {"read_iops", "Random read IOPS", Unit::per_second, random_iops_in<false>},
                       {"write_iops", "Random write IOPS", Unit::per_second, random_iops_in<true>},
                       {"opens_per_s", "Opens", Unit::per_second, opens_in}}};
  return spec;
}

}  // namespace stoker::io
