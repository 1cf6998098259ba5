#include "reporting/metrics/assess.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/units.h"
#include "engine/base/yaml.h"
#include "engine/record/common_findings.h"
#include "engine/record/mix_evidence.h"
#include "reporting/metrics/health.h"
#include "reporting/metrics/hindrance.h"
#include "reporting/metrics/hosts.h"
#include "reporting/metrics/power.h"
#include "reporting/metrics/promises.h"
#include "reporting/metrics/proof.h"
#include "reporting/metrics/qualifiers.h"
#include "reporting/metrics/run_metrics.h"
#include "reporting/metrics/shown_metrics.h"
#include "reporting/metrics/stall_charge.h"
#include "reporting/metrics/unfinished.h"
#include "reporting/text/figures.h"

namespace stoker {
namespace {

const FindingKind kStoreRetries{"store_retries", Effect::informs,
                                "Requests to the object store had to be sent again."};
const FindingKind kEvictionFailed{
    "eviction_failed", Effect::informs,
    "Files could not be evicted from the cache, yet the counters prove cold reads."};

Json describe_hosts(const Evidence& evidence) {
  Json hosts = Json::array();
  const Plan& plan = evidence.plan;
  for (const RankEvidence& rank : evidence.ranks) {
    const auto index = static_cast<size_t>(rank.rank);
    hosts.push_back({{"name", rank.host.name},
                     {"rank", rank.rank},
                     {"memory_bytes", rank.host.memory_bytes},
                     {"cores", rank.host.cores},
                     {"units", index < plan.units.size() ? Json(plan.units[index]) : Json()},
                     {"folders", index < plan.folders.size() ? Json(plan.folders[index]) : Json()},
                     {"mounts", index < plan.mounts.size() ? Json(plan.mounts[index]) : Json()},
                     {"file_system", text_or_null(rank.file_system)},
                     {"inventory", rank.inventory}});
  }
  return hosts;
}

/// Adds each rank's own findings and errors. Returns whether any rank broke.
bool collect_findings(const Evidence& evidence, Result& result) {
  bool broke = false;
  for (const RankEvidence& rank : evidence.ranks) {
    const std::string where =
        evidence.ranks.size() > 1 ? fmt::format("{} (rank {}): ", rank.host.name, rank.rank) : "";
    for (const Finding& finding : rank.findings) add_once(result.findings, finding.prefixed(where));
    broke = broke || rank.error.has_value();
    // An empty error is a rank that stopped for another's sake.
    const bool repeats_signal = rank.signal != 0 && result.signal != 0;
    if (rank.error && !rank.error->empty() && !repeats_signal) {
      result.findings.insert(result.findings.begin(),
                             {rank.signal != 0 ? kInterrupted : kBroke, where + *rank.error});
    }
    result.signal = std::max(result.signal, rank.signal);
  }
  return broke;
}

void assess_stalls(const Evidence& evidence, Result& result) {
  const auto worst =
      std::max_element(evidence.ranks.begin(), evidence.ranks.end(),
                       [](const auto& a, const auto& b) { return a.longest_stall_s < b.longest_stall_s; });
  run_metric::kLongestStall.slot(result.metrics) = worst->longest_stall_s;
  const auto longest =
      std::max_element(worst->stalls.begin(), worst->stalls.end(),
                       [](const Stall& a, const Stall& b) { return a.length_s < b.length_s; });
  const bool listed = longest != worst->stalls.end();
  run_metric::kLongestStallAt.slot(result.metrics) = listed ? Json(longest->start_s) : Json();
  const std::string charge = assess_stall_charge(evidence, result.metrics);
  if (listed && longest->length_s >= kNotableStallS && evidence.run.action != Action::datagen &&
      !has_finding(result.findings, kStall)) {
    result.findings.push_back(
        {kStall, fmt::format("No I/O finished for {} on {}, from {:.1f} s into the run {}.{}",
                             format_seconds(longest->length_s), worst->host.name, longest->start_s,
                             end_of_stall(*longest, *worst), charge)});
  }
}

Json sum_store_counts(const Evidence& evidence) {
  Json sum;
  for (const RankEvidence& rank : evidence.ranks) {
    if (!rank.store.is_object()) continue;
    for (const auto& [key, value] : rank.store.items()) {
      const bool adds = value.is_number_integer() && lookup(sum, key).is_number_integer();
      sum[key] = adds ? Json(sum[key].get<int64_t>() + value.get<int64_t>()) : value;
    }
  }
  return sum;
}

void assess_store(const Evidence& evidence, Result& result) {
  const Json counts = sum_store_counts(evidence);
  if (counts.is_null()) return;
  run_metric::kStoreCounts.slot(result.metrics) = counts;
  const auto count = [&](const Metric& metric) { return metric.count(result.metrics); };
  if (count(run_metric::kStoreRetries) == 0) return;
  const std::string hung =
      count(run_metric::kStoreHung) == 0
          ? ""
          : fmt::format("It left {} hanging. ", format_count(count(run_metric::kStoreHung)));
  result.findings.push_back(
      {kStoreRetries, fmt::format("{} of {} to the object store had to be sent again, and it throttled {}. "
                                  "{}The waits count in the latencies.",
                                  format_count(count(run_metric::kStoreRetries)),
                                  plural(count(run_metric::kStoreRequests), "request"),
                                  format_count(count(run_metric::kStoreThrottled)), hung)});
}

void assess_measurement(const Evidence& evidence, bool demand_met, Result& result) {
  result.metrics.update(assess_cache(evidence, result.findings));
  result.metrics.update(assess_client(evidence, demand_met, result.findings));
  if (const StoreKind& store = evidence.run.store_kind(); !store.is_real)
    result.findings.push_back({kStorageNotReal, std::string(store.why_not_real)});
  if (run_metric::kCacheServed.in(result.metrics) != false) return;
  for (Finding& finding : result.findings) {
    if (finding.is(kCacheNotEmptied)) finding = {kEvictionFailed, finding.message};
  }
}

/// A what-if run may be meant to measure the cache or the client. The finding still marks its figures.
bool was_asked_for(const Finding& finding, const RunIdentity& run) {
  return run.division == Division::whatif &&
         (finding.is(kStorageNotReal) || (finding.is(kCacheServed) && run.cache_allowed));
}

Verdict verdict_by_effects(const std::vector<Finding>& findings, const RunIdentity& run) {
  const auto voids = [&](const Finding& finding) {
    return effect_of(finding) == Effect::voids && !was_asked_for(finding, run);
  };
  // Whatever made the figures doubtful, the data is gone.
  if (std::ranges::any_of(findings, voids) && !has_finding(findings, kDataLost)) return Verdict::invalid;
  return find_finding(findings, Effect::fails) != nullptr ? Verdict::fail : Verdict::pass;
}

/// Lost data is read first, and then what makes the number doubtful.
void put_worst_first(std::vector<Finding>& findings) {
  for (const Effect effect : {Effect::bounds, Effect::voids}) {
    std::stable_partition(findings.begin(), findings.end(),
                          [&](const Finding& finding) { return effect_of(finding) == effect; });
  }
  std::stable_partition(findings.begin(), findings.end(),
                        [](const Finding& finding) { return finding.is(kDataLost); });
}

}  // namespace

Result assess(const Evidence& evidence) {
  const Plan& plan = evidence.plan;
  Result result{.run = evidence.run,
                .settings = plan.settings,
                .settings_hash = hash_settings(evidence.run.workload, plan.model, plan.settings),
                .tunables = plan.tunables,
                .needs = plan.needs,
                .facts = plan.facts,
                .hosts = describe_hosts(evidence)};
  if (evidence.ranks.empty()) {
    result.metrics = plan.sizing;
    return result;
  }
  result.driver = evidence.ranks[0].driver;
  const Scorer* scorer = find_scorer(evidence.run.workload, evidence.run.action);
  Score score;
  if (collect_findings(evidence, result)) {
    result.verdict = Verdict::error;
    assess_partial(evidence, score.metrics);
  } else if (scorer != nullptr && scorer->score != nullptr) {
    score = scorer->score(evidence);
  }
  result.metrics = std::move(score.metrics);
  result.findings.insert(result.findings.end(), score.findings.begin(), score.findings.end());
  assess_stalls(evidence, result);
  assess_health(evidence, result);
  assess_power(evidence, result);
  assess_hosts(evidence, result);
  assess_store(evidence, result);
  // A mix's own. Those of its workloads are part of it, and say nothing alone.
  if (const Json& promises = evidence.ranks[0].promises;
      promises.is_object() && evidence.run.workload == mix::kWorkloadName)
    assess_promises(promises.get<PromiseCheck>(), result.metrics, result.findings);
  if (result.verdict == Verdict::error) return result;
  if (evidence.run.action != Action::datagen) assess_measurement(evidence, score.demand_met, result);
  put_worst_first(result.findings);
  result.verdict = verdict_by_effects(result.findings, evidence.run);
  return result;
}

std::vector<SavedFile> companion_files(const Evidence& evidence, const Result& result) {
  const Scorer* scorer = find_scorer(evidence.run.workload, evidence.run.action);
  std::vector<SavedFile> files;
  if (result.verdict != Verdict::error && scorer != nullptr && scorer->reference_files != nullptr) {
    files = scorer->reference_files(evidence, result);
  }
  // A summary is copied about on its own, and must not pass for the reference's, or for a run at full size.
  for (SavedFile& file : files) {
    if (file.name != kSummaryFile) continue;
    Json summary = parse_json(file.text, file.name);
    summary["stoker"] = {
        {"format_version", 1},        {"division", result.run.division},       {"model", result.run.model},
        {"store", result.run.store},  {"qualifiers", qualifiers_json(result)}, {"settings", result.settings},
        {"tunables", result.tunables}};
    file.text = dump_json(summary) + "\n";
  }
  files.push_back({"config.yaml", dump_yaml(evidence.plan.configuration)});
  return files;
}

Json summary_header(const Evidence& evidence) {
  const std::vector<Host> hosts = distinct_hosts(evidence.plan.hosts);
  Json memory = Json::array();
  Json cores = Json::array();
  for (const Host& host : hosts) {
    memory.push_back(static_cast<double>(host.memory_bytes) / kGiB);
    cores.push_back(host.cores);
  }
  uint64_t units = 0;
  for (const uint64_t own : evidence.plan.units) units += own;
  // The reference's times carry no zone.
  const auto time_of = [](double moment) { return iso_time(moment).substr(0, iso_time(moment).size() - 1); };
  return {{"start", time_of(evidence.run.started)},
          {"end", time_of(evidence.run.started + evidence.run.elapsed_s)},
          {"num_accelerators", units},
          {"num_hosts", hosts.size()},
          {"hostname", hosts.empty() ? "" : hosts[0].name},
          {"host_memory_GB", memory},
          {"host_cpu_count", cores}};
}

std::vector<Metric> tracked_metrics(const Result& result) {
  const Scorer* scorer = find_scorer(result.run.workload, result.run.action);
  if (scorer == nullptr || scorer->tracked == nullptr) return {};
  std::vector<Metric> metrics = scorer->tracked(result);
  std::erase_if(metrics, [&](const Metric& metric) { return !metric.number(result.metrics); });
  set_scales(metrics, result);
  return metrics;
}

}  // namespace stoker
