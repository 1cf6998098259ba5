#include "workloads/io/report/report.h"

#include <fmt/core.h>

#include "reporting/metrics/mix_report.h"
#include "reporting/metrics/storage_trait.h"
#include "workloads/io/report/load.h"
#include "workloads/io/report/metrics.h"

namespace stoker::io {
namespace {

Score score_datagen(const Evidence& evidence) {
  const auto written = static_cast<double>(evidence.written_bytes());
  // Over the whole command, since data is not written until the last sync has ended.
  return {.metrics = metrics_of(
              {{metric::kDataBytes, evidence.plan.settings.get<Load>().data_bytes},
               {metric::kWriteBytes, evidence.written_bytes()},
               {metric::kWriteRate, written > 0 ? ratio(written, evidence.run.elapsed_s) : std::nullopt}})};
}

std::string datagen_headline(const Result& result) {
  if (metric::kWriteBytes.count(result.metrics) == 0)
    return fmt::format("kept {} that was whole", metric::kDataBytes.figure(result.metrics));
  return fmt::format("wrote {} at {}", metric::kWriteBytes.figure(result.metrics),
                     metric::kWriteRate.figure(result.metrics));
}

Tables describe_datagen(const Result& result) {
  return {{.caption = "The data is ready: " + datagen_headline(result) + "."}};
}

Arrivals arrivals_of_requests(const Evidence& evidence, const RankEvidence& /*rank*/) {
  return evidence.plan.settings.get<Load>().rate ? Arrivals::paced : Arrivals::closed_loop;
}

std::vector<StorageTrait> traits_of_run(const Result& result) {
  using enum StorageTrait::Kind;
  if (result.run.action != Action::run || lookup(result.settings, "trait").is_null()) return {};
  const auto load = result.settings.get<Load>();
  const auto as = [&](StorageTrait::Kind kind, const Metric& metric) {
    return std::vector<StorageTrait>{
        {kind, metric, static_cast<double>(load.block_bytes), static_cast<double>(load.depth.value_or(1))}};
  };
  // An object has no open and no flush apart from the request that reads or writes it.
  const auto median_of = [&](const Metric& call) {
    return (result.run.store_kind().has_objects ? metric::kRequest : call).at(Percentile::p50);
  };
  if (load.trait == "bandwidth") return as(bandwidth, metric::kRate);
  if (load.trait == "iops") return as(iops, metric::kIops);
  if (load.trait == "latency") return as(latency, metric::kRequest.at(Percentile::p50));
  return load.trait == "opens" ? as(opens, median_of(metric::kOpen)) : as(flushes, median_of(metric::kFlush));
}

}  // namespace

std::string load_title(const Result& result) {
  const auto load = result.settings.get<Load>();
  if (load.trait) return result.run.model;
  if (result.run.action == Action::datagen) return short_bytes(load.data_bytes);
  return fmt::format("{} on {}", load.describe(), short_bytes(load.data_bytes));
}

const WorkloadReport& report() {
  using enum Tunable::Bearing;
  static const MixReport kInMixes = {.work = "requests"};
  static const WorkloadReport report = {
      .workload = kName,
      .scorers = {{.action = Action::datagen,
                   .score = score_datagen,
                   .describe = describe_datagen,
                   .headline = datagen_headline},
                  run_scorer(),
                  search_scorer()},
      .submission = &submission(),
      .search = &kSearchReport,
      .mix = &kInMixes,
      .tunables = {{"duration", none}, {"threads", none}, {kOnDevice, none}},
      .arrivals = arrivals_of_requests,
      .traits = traits_of_run,
      .answer = answer_for};
  return report;
}

}  // namespace stoker::io
