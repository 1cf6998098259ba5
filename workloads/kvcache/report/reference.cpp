// The reference's files and keys. There `gbps` means GiB/s.
#include <fmt/core.h>

#include "engine/base/units.h"
#include "workloads/kvcache/report/metrics.h"
#include "workloads/kvcache/report/score.h"
#include "workloads/kvcache/report/trace.h"

namespace stoker::kvcache {
namespace {

Json scaled(std::optional<double> value, double factor) { return value ? Json(*value * factor) : Json(); }

Json quantile_ms(const Histogram& samples, double share) {
  return samples.count() == 0 ? Json() : Json(samples.quantile_s(share) * 1e3);
}

Json distribution_ms(const Histogram& samples) {
  return {{"mean", samples.count() == 0 ? Json() : Json(samples.mean_s() * 1e3)},
          {"p50", quantile_ms(samples, 0.5)},
          {"p95", quantile_ms(samples, 0.95)},
          {"p99", quantile_ms(samples, 0.99)},
          {"p999", quantile_ms(samples, 0.999)},
          {"p9999", quantile_ms(samples, 0.9999)}};
}

std::optional<double> tokens_per_io_second(const TrialRecord& record) {
  return ratio(static_cast<double>(record.tokens), record.request_io.total_s());
}

std::string client_folder(const TrialRecord& record) {
  return fmt::format("option_{}/trial_{}/rank_{}", record.option, record.trial, record.client);
}

Json cache_stats(const TrialRecord& record) {
  Transfers reads;
  Transfers writes;
  for (const TierRecord& tier : record.tiers) {
    reads.merge(tier.reads);
    writes.merge(tier.writes);
  }
  const TierRecord& storage = record.tiers[kStorage];
  const uint64_t hits = reads.count() + record.shared_reads;
  const uint64_t new_bytes = writes.bytes - record.demotions.bytes;
  const double gib_seconds = record.elapsed_s * kGiB;
  return {
      {"cache_hit_rate", ratio(static_cast<double>(hits), static_cast<double>(hits + record.misses()))},
      {"cache_hits", hits},
      {"cache_misses", record.misses()},
      {"evictions", record.demotions.count() + record.evictions.count()},
      {"storage_entries", record.stored_objects},
      {"total_read_bytes", reads.bytes},
      {"total_write_bytes", new_bytes},
      {"read_write_ratio", ratio(static_cast<double>(reads.bytes), static_cast<double>(new_bytes))},
      {"read_iops", reads.count()},
      {"write_iops", writes.count() - record.demotions.count()},
      {"tier_storage_read_bandwidth_gbps", ratio(static_cast<double>(storage.reads.bytes), gib_seconds)},
      {"tier_storage_write_bandwidth_gbps", ratio(static_cast<double>(storage.writes.bytes), gib_seconds)},
      {"storage_read_p95_ms", quantile_ms(storage.reads.latency, 0.95)},
      {"storage_read_device_p95_ms", quantile_ms(record.device_read, 0.95)},
      {"storage_read_host_p95_ms", quantile_ms(record.host_read, 0.95)},
      {"storage_write_p95_ms", quantile_ms(storage.writes.latency, 0.95)},
      {"storage_write_device_p95_ms", quantile_ms(record.device_write, 0.95)},
      {"storage_write_host_p95_ms", quantile_ms(record.host_write, 0.95)}};
}

Json client_summary(const TrialRecord& record) {
  Histogram end_to_end;
  Json classes;
  for (size_t i = 0; i < record.classes.size(); ++i) {
    const Histogram& own = record.classes[i].end_to_end;
    end_to_end.merge(own);
    classes[kClassNames[i]] = {{"total_requests", own.count()}, {"latency_ms", distribution_ms(own)}};
  }
  return {
      {"total_requests", record.requests()},
      {"total_tokens", record.tokens},
      {"elapsed_time", record.elapsed_s},
      {"avg_throughput_tokens_per_sec", ratio(static_cast<double>(record.tokens), record.elapsed_s)},
      {"total_storage_io_time", record.request_io.total_s()},
      {"storage_throughput_tokens_per_sec", tokens_per_io_second(record)},
      {"requests_per_second", ratio(static_cast<double>(record.requests()), record.elapsed_s)},
      {"end_to_end_latency_ms", distribution_ms(end_to_end)},
      {"storage_io_latency_ms", distribution_ms(record.request_io)},
      {"cache_stats", cache_stats(record)},
      {"qos_metrics", classes},
      {"prefix_cache_stats",
       {{"prefix_hits", record.prefixes.hits}, {"prefix_misses", record.prefixes.misses}}},
      {"multi_turn_stats", {{"cache_hits", record.history.hits}, {"cache_misses", record.history.misses}}}};
}

}  // namespace

Json reference_aggregates(int number, const OptionTrials& option) {
  constexpr double kPerGib = 1.0 / kGiB;
  const auto worst_ms = [&](auto latency) { return scaled(option.worst_p95_s(latency), 1e3); };
  Json memory_only = Json::array();
  for (const TrialRecord& record : option.records) {
    if (!record.reached_storage()) memory_only.push_back(client_folder(record));
  }
  return {
      {"option", number},
      {"aggregated_read_bandwidth_gbps",
       scaled(option.rate([](auto& record) { return record.tiers[kStorage].reads.bytes; }), kPerGib)},
      {"aggregated_write_bandwidth_gbps",
       scaled(option.rate([](auto& record) { return record.tiers[kStorage].writes.bytes; }), kPerGib)},
      {"aggregated_avg_throughput_tokens_per_sec", option.rate([](auto& record) { return record.tokens; })},
      {"aggregated_storage_throughput_tokens_per_sec",
       option.sum_then_mean([](auto& record) { return tokens_per_io_second(record).value_or(0); })},
      {"aggregated_p95_latency_ms", worst_ms([](auto& record) -> auto& { return record.request_io; })},
      {"aggregated_storage_read_p95_ms",
       worst_ms([](auto& record) -> auto& { return record.tiers[kStorage].reads.latency; })},
      {"aggregated_device_read_p95_ms", worst_ms([](auto& record) -> auto& { return record.device_read; })},
      {"aggregated_device_write_p95_ms", worst_ms([](auto& record) -> auto& { return record.device_write; })},
      {"rank_count", option.clients()},
      {"trial_count", option.trials},
      {"partial_failure", false},
      {"missing_files", Json::array()},
      {"cpu_tier_ranks", memory_only}};
}

Json headline_of_aggregates(const Json& aggregates) {
  const auto figure = [&](const char* key, double factor) {
    return scaled(lookup_number(aggregates, key), factor);
  };
  return metrics_of(
      {{metric::kDeviceReadP95, figure("aggregated_device_read_p95_ms", 1e-3)},
       {metric::kDeviceWriteP95, figure("aggregated_device_write_p95_ms", 1e-3)},
       {metric::kStorageTokensPerS, figure("aggregated_storage_throughput_tokens_per_sec", 1)}});
}

std::vector<SavedFile> reference_files(const Evidence& evidence, const Result& result) {
  if (trace::is_trace(result.settings)) return {};
  const std::string stamp = folder_stamp(evidence.run.started);
  const size_t hosts = distinct_hosts(evidence.plan.hosts).size();
  const auto clients = lookup(evidence.plan.tunables, "clients").get<uint64_t>();
  // A run that loses a client has no summary at all, so none records a partial failure.
  const Json summary = {{"schema_version", "1.0"},
                        {"run_datetime", stamp},
                        {"npernode", divide_up(clients, hosts)},
                        {"host_count", hosts},
                        {"total_ranks", clients},
                        {"trials_per_option", lookup(evidence.plan.settings, "trials")},
                        {"partial_failure", false},
                        {"trial_failures", Json::object()},
                        {"options", metric::kReferenceOptions.in(result.metrics)}};
  std::vector<SavedFile> files = {{kSummaryFile, dump_json(summary) + "\n"}};
  for (const TrialRecord& record : trials_of(evidence)) {
    const Json own = {{"requests_completed", record.requests()},
                      {"total_tokens_generated", record.tokens},
                      {"summary", client_summary(record)}};
    files.push_back(
        {fmt::format("{}/kvcache_results_{}.json", client_folder(record), stamp), dump_json(own) + "\n"});
  }
  return files;
}

}  // namespace stoker::kvcache
