// The KV cache in a submission: its sets, its columns, and the reference's summary of it.

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/catalog/reference_run.h"
#include "reporting/catalog/saved_settings.h"
#include "reporting/submission/official_columns.h"
#include "reporting/validation/set_rules.h"
#include "workloads/kvcache/report/metrics.h"
#include "workloads/kvcache/report/report.h"
#include "workloads/kvcache/report/score.h"
#include "workloads/kvcache/report/standard_options.h"

namespace stoker::kvcache {
namespace {

std::vector<SetRule> kvcache_set_rules() {
  return {{"6.3", "kvcache", "One KV-cache run, which holds its own trials", check_whole_set, kOneEntryFix}};
}

std::vector<OfficialBlock> option_blocks(const SetFigures& set) {
  std::vector<OfficialBlock> blocks;
  for (const char* variant :
       {"llama3.1-8b Storage Only", "llama3.1-8b Storage + Mem", "llama3.1-70b Storage Only"}) {
    const std::string part = fmt::format("{}.{}", metric::kOptions.key, blocks.size() + 1);
    const std::string option = fmt::format("options.{}.aggregated_", blocks.size() + 1);
    Json p95 = set.of_summary_if_positive(option + "storage_read_p95_ms", 1, Over::worst);
    if (p95.is_null()) p95 = set.of_metric(metric::kReadP95.under(part), 1000, Over::worst);
    const Metric reads = metric::kReadSizes.under(part);
    blocks.push_back(
        {"KVCache",
         variant,
         {{kClientNodesColumn, set.client_nodes()},
          {"Throughput (tok/s)", set.of_summary(option + "avg_throughput_tokens_per_sec")},
          {"Read B/W (GiB/s)", set.of_summary(option + "read_bandwidth_gbps")},
          {"Write B/W (GiB/s)", set.of_summary(option + "write_bandwidth_gbps")},
          {"P95 Read Latency (ms)", p95}},
         {{"Reads", set.of_metric(metric::count_of(reads))},
          {"Mean Read (MiB)", set.of_metric(metric::mean_of(reads), 1.0 / kMiB)},
          {"Device Read P95 (ms)", set.of_summary(option + "device_read_p95_ms", 1, Over::worst)},
          {"Device Write P95 (ms)", set.of_summary(option + "device_write_p95_ms", 1, Over::worst)},
          {"Storage Throughput (tok/s)", set.of_summary(option + "storage_throughput_tokens_per_sec")}},
         part});
  }
  return blocks;
}

bool is_reference_block(const Result& run, const OfficialBlock& block) {
  return is_reference_option(run, split(block.part_key, ".").back());
}

/// The published summaries have only the P95 of whole requests; that of single reads is in each client's
/// file. With a file missing, the worst is unknown.
Json worst_client_read_p95(const std::string& option_folder, const Json& option) {
  std::vector<double> found;
  for (const std::string& trial : list_folder(option_folder)) {
    for (const std::string& client : list_folder(join_path(option_folder, trial))) {
      const std::string folder = fmt::format("{}/{}/{}", option_folder, trial, client);
      for (const std::string& name : list_folder(folder)) {
        if (!name.starts_with("kvcache_results_") || !name.ends_with(".json")) continue;
        const Json p95 = summary_figure(read_companion(join_path(folder, name)),
                                        "summary.cache_stats.storage_read_p95_ms", 1e-3);
        if (!p95.is_null()) found.push_back(p95.get<double>());
      }
    }
  }
  const double expected =
      lookup_number(option, "rank_count").value_or(0) * lookup_number(option, "trial_count").value_or(0);
  if (found.empty() || static_cast<double>(found.size()) != expected) return {};
  return std::ranges::max(found);
}

bool read_kvcache_summary(const Json& summary, Result& run) {
  bool lost_clients = lookup(summary, "partial_failure") == true;
  for (const char* number : {"1", "2", "3"}) {
    const Json& option = lookup(lookup(summary, "options"), number);
    const Json tokens = summary_figure(option, "aggregated_avg_throughput_tokens_per_sec");
    if (tokens.is_null()) continue;
    Json p95 = summary_figure(option, "aggregated_storage_read_p95_ms", 1e-3);
    if (p95.is_null())
      p95 = worst_client_read_p95(fmt::format("{}/option_{}", run.run_dir.value_or(""), number), option);
    metric::kOptions.slot(run.metrics)[number] =
        metrics_of({{metric::kTokensPerS, tokens},
                    {metric::kReadRate, summary_figure(option, "aggregated_read_bandwidth_gbps", kGiB)},
                    {metric::kWriteRate, summary_figure(option, "aggregated_write_bandwidth_gbps", kGiB)},
                    {metric::kReadP95, p95},
                    {metric::kObjectRead, summary_latency(p95, {}, {}, {})}});
    metric::kOptions.slot(run.metrics)[number].update(headline_of_aggregates(option));
    if (lookup(option, "partial_failure") == true) lost_clients = true;
  }
  run.tunables = {{"clients", lookup(summary, "total_ranks")}};
  if (lost_clients) {
    run.verdict = Verdict::invalid;
    run.findings.push_back(
        {kPartialFailure, "Some clients left no results; the figures are the survivors'."});
  }
  return !run.metrics.empty();
}

/// mlpstorage 3.0.26 names the summary after the time.
Json stamped_kvcache_summary(const std::string& run_folder) {
  for (const std::string& name : list_folder(run_folder)) {
    if (name.starts_with("kvcache_run_summary") && name.ends_with(".json"))
      return read_companion(join_path(run_folder, name));
  }
  return {};
}

/// A closed run saves the flags' defaults, which it never uses: its options are always the table's.
bool read_kvcache_settings(const SavedSettings& saved, Plan& plan) {
  if (!saved.arguments.is_object()) return false;
  const auto flag = [&](const char* name, const Json& usual) {
    return saved.division == Division::closed ? usual : first_known({lookup(saved.arguments, name), usual});
  };
  const auto locked = [&](const char* name, const Json& usual) {
    return first_known({lookup(saved.arguments, name), usual});
  };
  Json options;
  for (const StandardOption& row : kStandardOptions) {
    const Json model = flag("model", row.model);
    const std::string number = std::to_string(options.size() + 1);
    options[number] = {{"model", model},
                       {"bytes_per_token", model == row.model ? Json(row.bytes_per_token) : Json()},
                       {"num_users", flag("num_users", row.users)},
                       {"gpu_mem_gb", flag("gpu_mem_gb", 0)},
                       {"cpu_mem_gb", flag("cpu_mem_gb", row.cpu_gib)},
                       {"max_concurrent_allocs", flag("max_concurrent_allocs", row.writers)}};
  }
  plan.settings = {{"mode", "reference"},
                   {"options", options},
                   {"duration_s", flag("duration", 300)},
                   {"trials", first_known({lookup(saved.summary, "trials_per_option"), locked("trials", 3)})},
                   {"inter_option_delay_s", locked("inter_option_delay", 90)},
                   {"seed", locked("seed", 42)},
                   {"generation_mode", flag("generation_mode", "none")},
                   {"rag_documents", 0},
                   {"scale", 1},
                   {"o_direct", false},
                   {"config", lookup(saved.arguments, "config")}};
  if (!lookup(saved.arguments, "config").is_null()) plan.changed = {"--config"};
  plan.tunables = {{"clients", lookup(saved.summary, "total_ranks")}};
  plan.units = {count_at(plan.tunables, "clients")};
  return true;
}

}  // namespace

const SubmissionSpec& submission() {
  static const SubmissionSpec spec = {.folder = "kv_cache",
                                      .set_rules = kvcache_set_rules,
                                      .separation_rule = "6.4.1",
                                      .official_blocks = option_blocks,
                                      .is_reference_part = is_reference_block,
                                      .read_summary = read_kvcache_summary,
                                      .rebuild_summary = stamped_kvcache_summary,
                                      .read_settings = read_kvcache_settings};
  return spec;
}

}  // namespace stoker::kvcache
