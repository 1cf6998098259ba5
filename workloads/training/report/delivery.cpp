#include "workloads/training/report/delivery.h"

#include <algorithm>
#include <limits>

#include "workloads/training/report/evidence.h"

namespace stoker::training {

std::vector<Delivery> deliveries_of(const Evidence& evidence, PassKind kind, double batch_size) {
  struct Sums {
    double reading_s = 0;
    double samples = 0;
    double bytes = 0;
    size_t phase = 0;
  };
  std::vector<Sums> passes;
  for (const RankEvidence& rank : evidence.ranks) {
    const auto run = rank.workload.get<RunEvidence>();
    const auto& own = kind == PassKind::epoch ? run.epochs : run.evaluations;
    passes.resize(std::max(passes.size(), own.size()));
    for (size_t pass = 0; pass < own.size(); ++pass) {
      for (const EpochTimes& times : own[pass]) {
        if (!times.reading_s) return {};
        passes[pass].reading_s = std::max(passes[pass].reading_s, *times.reading_s);
        passes[pass].samples += static_cast<double>(times.steps) * batch_size;
      }
    }
    for (size_t phase = 0, pass = 0; phase < rank.phases.size() && pass < own.size(); ++phase) {
      if (rank.phases[phase].kind != (kind == PassKind::epoch ? PhaseKind::work : PhaseKind::evaluation))
        continue;
      passes[pass].phase = phase;
      passes[pass++].bytes += static_cast<double>(rank.phases[phase].read_bytes);
    }
  }
  const double sample_bytes = lookup_number(evidence.plan.sizing, "bytes_per_sample").value_or(0);
  constexpr double kAtOnce = std::numeric_limits<double>::infinity();
  std::vector<Delivery> deliveries;
  deliveries.reserve(passes.size());
  for (const Sums& pass : passes) {
    // A loader may read more samples than the steps use.
    const double samples = std::max(pass.samples, ratio(pass.bytes, sample_bytes).value_or(0));
    deliveries.push_back({.bytes_per_s = ratio(pass.bytes, pass.reading_s).value_or(kAtOnce),
                          .samples_per_s = ratio(samples, pass.reading_s).value_or(kAtOnce),
                          .phase = pass.phase});
  }
  return deliveries;
}

std::optional<double> most_loaders_can_read(const Evidence& evidence, double read_bytes) {
  const Plan& plan = evidence.plan;
  const auto of_a_reader = ratio(read_bytes, evidence.latency("sample_read").total_s());
  if (!of_a_reader || plan.units.empty()) return std::nullopt;
  double accelerators = 0;
  for (const uint64_t own : plan.units) accelerators += static_cast<double>(own);
  return *of_a_reader * reads_in_flight_each(plan) * accelerators;
}

double reads_in_flight_each(const Plan& plan) {
  // The plan's needs are those of rank 0.
  return static_cast<double>(plan.needs.in_flight) / lookup_number(plan.sizing, kRangesAtOnce).value_or(1) /
         static_cast<double>(std::max<uint64_t>(plan.units.at(0), 1));
}

}  // namespace stoker::training
