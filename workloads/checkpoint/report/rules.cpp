#include "workloads/checkpoint/report/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/record/common_findings.h"
#include "reporting/metrics/proof.h"
#include "reporting/rules/general_rules.h"
#include "reporting/text/figures.h"
#include "workloads/checkpoint/report/metrics.h"
#include "workloads/checkpoint/report/transfers.h"

namespace stoker::checkpoint {
namespace {

constexpr uint64_t kRequiredCheckpoints = 10;
constexpr double kLongestGapS = 30;

/// The processes that the rules give the model, or 0 if it is not one of theirs.
uint64_t listed_processes(const Plan& plan) {
  const std::map<std::string, uint64_t> table = {
      {"llama3-8b", 8}, {"llama3-70b", 64}, {"llama3-405b", 512}, {"llama3-1t", 1024}};
  const auto found = table.find(plan.model);
  return found == table.end() ? 0 : found->second;
}

Ruling reads_are_cold(const Evidence& evidence, const Result& result) {
  if (metric::kRestores.in(result.metrics).is_null()) return Ruling::not_applicable("this run read nothing.");
  const char* fix = evidence.plan.direct ? "Run `stoker doctor` on the folder to find the cache."
                                         : "Run with --cache-control auto, or with --o-direct.";
  const Json& cold = metric::kIsCold.in(metric::kCold.in(result.metrics));
  if (cold == false || has_finding(result.findings, kCacheServed)) {
    return Ruling::fail("restores were served from a host's cache.", fix);
  }
  const std::string method = metric::kColdMethod.text(metric::kCold.in(result.metrics));
  const bool tried = counters_were_tried(evidence);
  const bool emptied = cold == true || (!tried && (method == "drop_caches" || method == "evict"));
  if (emptied && has_finding(result.findings, kCacheUnknown))
    return Ruling::pass(
        fmt::format("the release that made this run asked for no proof beyond the method ({}).", method));
  if (emptied && !has_finding(result.findings, kColdBySize))
    return Ruling::pass(fmt::format("each restore was cold ({}).", method));
  const auto shortfall =
      too_little_written(evidence.plan, metric::kSetSaves.number(result.metrics).value_or(0));
  if (!shortfall) return Ruling::pass("each host wrote more than 3 × its memory.");
  if (const Finding* unproven = find_finding(result.findings, kCacheUnknown); unproven != nullptr && tried)
    return Ruling::fail(*shortfall + ", and no counter proves the restores cold.", unproven->message);
  return Ruling::fail(*shortfall + ", and its cache was not emptied.", fix);
}

/// The reference empties no cache, and its checker only warns.
Ruling reference_reads_are_cold(const Plan& plan, const Result& /*result*/) {
  const uint64_t writes = count_at(plan.tunables, "num_checkpoints_write");
  if (writes == 0 || count_at(plan.tunables, "num_checkpoints_read") == 0)
    return Ruling::not_applicable("the reference does not record what is done between two runs.");
  if (plan.direct) return Ruling::pass("the restores used direct I/O.");
  const auto shortfall = too_little_written(plan, static_cast<double>(writes));
  return shortfall ? Ruling::warning(*shortfall + ", so its restores may have come from its cache.")
                   : Ruling::pass("each host wrote more than 3 × its memory.");
}

Ruling model_is_listed(const RunIdentity& /*run*/, const Plan& plan) {
  if (listed_processes(plan) > 0) return Ruling::pass(plan.model + ".");
  return Ruling::fail(printable(plan.model) + " is not one of the four models.", "Use a built-in model.");
}

Ruling writes_are_synced(const RunIdentity& /*run*/, const Plan& plan) {
  if (lookup(plan.settings, "checkpoint.fsync") == true) return Ruling::pass("every file ends with fsync.");
  return Ruling::fail("checkpoint.fsync is off.", "Leave it on.");
}

Ruling state_fits_accelerators(const RunIdentity& /*run*/, const Plan& plan) {
  const std::string accelerator = lookup_text(plan.tunables, "accelerator");
  if (accelerator.empty()) return Ruling::not_applicable("the run names no accelerator.");
  if (accelerator != "b200" && accelerator != "mi355")
    return Ruling::fail(accelerator + " is for what-if runs only.", "Use --accelerator-type b200 or mi355.");
  const auto each_gb = lookup_number(plan.tunables, "accelerator_memory_gb");
  if (!each_gb)
    return Ruling::fail(fmt::format("the memory of {} is unknown.", accelerator), "Give its memory_gb.");
  const uint64_t processes = count_at(plan.tunables, "num_processes");
  const double needed_gb = lookup_number(plan.sizing, "checkpoint_bytes").value_or(0) / 1e9;
  const std::string detail =
      fmt::format("{} × {} hold {} GB, and a checkpoint is {} GB.", processes, accelerator,
                  format_number(*each_gb * processes), format_number(needed_gb));
  if (*each_gb * processes >= needed_gb) return Ruling::pass(detail);
  return Ruling::fail(detail, "Use more processes, or a larger --accelerator-type.");
}

Ruling subset_is_allowed(const RunIdentity& /*run*/, const Plan& plan) {
  if (lookup_text(plan.settings, "checkpoint.mode") != "subset")
    return Ruling::not_applicable("not a subset run.");
  const uint64_t processes = count_at(plan.tunables, "num_processes");
  const std::string detail = fmt::format("the subset is {} on {} processes.", plan.model, processes);
  const bool whole_8b = plan.model == "llama3-8b" && lookup(plan.settings, "model.parallelism.data") == 8;
  if (whole_8b && processes == 8) return Ruling::pass(detail);
  return Ruling::fail(detail, "Only llama3-8b on 8 processes may be declared a subset.");
}

Ruling closed_process_count(const RunIdentity& run, const Plan& plan) {
  if (run.division != Division::closed) return Ruling::not_applicable("binds closed runs.");
  const uint64_t listed = listed_processes(plan);
  const uint64_t processes = count_at(plan.tunables, "num_processes");
  if (listed == 0) return Ruling::not_applicable("the model is not one of the four.");
  if (processes == listed) return Ruling::pass(fmt::format("{} runs on {} processes.", plan.model, listed));
  return Ruling::fail(fmt::format("{} takes exactly {} processes, not {}.", plan.model, listed, processes),
                      fmt::format("Use --num-processes {}.", listed));
}

Ruling closed_processes_a_host(const RunIdentity& run, const Plan& plan) {
  constexpr uint64_t kFewest = 4;
  if (run.division != Division::closed) return Ruling::not_applicable("binds closed runs.");
  for (const auto& [host, count] : units_by_host(plan)) {
    if (count >= kFewest) continue;
    return Ruling::fail(
        fmt::format("{} has {} of the processes, and each host needs {}.", host, count, kFewest),
        "Use fewer hosts.");
  }
  return Ruling::pass(fmt::format("each host has at least {} processes.", kFewest));
}

Ruling workload_is_unchanged(const RunIdentity& run, const Plan& plan) {
  // Other rules judge these, or they change only what is reported.
  std::vector<std::string> free = {"checkpoint.num_processes",        "checkpoint.num_checkpoints_write",
                                   "checkpoint.num_checkpoints_read", "checkpoint.mode",
                                   "model.parallelism.data",          "checkpoint.interval"};
  if (run.division == Division::open) free.emplace_back("checkpoint.recovery_rank_shift");
  std::vector<std::string> changed = plan.changed;
  std::erase_if(changed,
                [&free](const std::string& key) { return std::count(free.begin(), free.end(), key) > 0; });
  if (changed.empty()) return Ruling::pass("the model and its I/O are the built-in ones.");
  return Ruling::fail(
      fmt::format("{} may not change.", join(changed, ", ")),
      "Use the built-in model as it is, without --scale, --async, --keep-last or --rank-shift.");
}

Ruling open_process_count(const RunIdentity& run, const Plan& plan) {
  if (run.division != Division::open) return Ruling::not_applicable("binds open runs.");
  const uint64_t listed = listed_processes(plan);
  const uint64_t processes = count_at(plan.tunables, "num_processes");
  if (processes >= listed)
    return Ruling::pass(fmt::format("{} processes hold whole copies of the model.", processes));
  return Ruling::fail(fmt::format("{} takes at least {} processes, not {}.", plan.model, listed, processes),
                      fmt::format("Use --num-processes {}, or more.", listed));
}

Ruling ten_writes_and_reads(const RunIdentity& /*run*/, const Plan& plan) {
  const uint64_t writes = count_at(plan.tunables, "num_checkpoints_write");
  const uint64_t reads = count_at(plan.tunables, "num_checkpoints_read");
  const std::string detail =
      fmt::format("the run has {} and {}.", plural(writes, "write"), plural(reads, "read"));
  const auto allowed = [](uint64_t count) { return count == 0 || count == kRequiredCheckpoints; };
  if (allowed(writes) && allowed(reads)) return Ruling::pass(detail);
  return Ruling::fail(detail, "Use 10 and 10; or 10 and 0, followed by a run of 0 and 10.");
}

Ruling reads_follow_writes(const Evidence& /*evidence*/, const Result& result) {
  const auto gap = metric::kGapBeforeReads.number(result.metrics);
  if (!gap) return Ruling::not_applicable("this run read nothing.");
  const double saves = metric::kSetSaves.number(result.metrics).value_or(0);
  if (saves != kRequiredCheckpoints) {
    return Ruling::fail(fmt::format("the checkpoints come from a run that wrote {}.", saves),
                        "Write exactly 10.");
  }
  if (*gap < 0) {
    return Ruling::fail(
        fmt::format("the reads seem to start {} before the writes ended.", format_seconds(-*gap)),
        "That is clock skew: synchronise the hosts' clocks, or start both runs on one host.");
  }
  if (*gap == 0) return Ruling::pass("the reads follow the writes in one run.");
  const std::string detail = fmt::format("the reads began {} after the writes.", format_seconds(*gap));
  return *gap <= kLongestGapS ? Ruling::pass(detail) : Ruling::fail(detail, "Start them within 30 s.");
}

}  // namespace

std::vector<Rule> rules() {
  const std::string workload = "checkpointing";
  return {{"4.3.1", workload, "Restores do not come from the cache", nullptr, reads_are_cold,
           reference_reads_are_cold},
          {"4.3.2", workload, "Every write ends with fsync", writes_are_synced},
          {"4.3.3", workload, "The model is one of the four", model_is_listed},
          {"4.3.4", workload, "The accelerators can hold the checkpoint", state_fits_accelerators},
          {"4.3.5", workload, "A subset run is llama3-8b on 8 processes", subset_is_allowed},
          {"4.4.1", workload, "The checkpoints have one folder", one_folder_a_host},
          {"4.4.1", workload, "All hosts share it", hosts_share_folder},
          {"4.6.1", workload, "Closed: the model's own number of processes", closed_process_count},
          {"4.6.2", workload, "Closed: at least 4 processes a host", closed_processes_a_host},
          {"4.6.3", workload, "The workload is unchanged", workload_is_unchanged},
          {"4.6.4", workload, "Open: no fewer processes, in whole copies of the model", open_process_count},
          {"4.7.1", workload, "Ten writes and ten reads", ten_writes_and_reads},
          {"4.7.1", workload, "The reads follow the writes within 30 s", nullptr, reads_follow_writes}};
}

}  // namespace stoker::checkpoint
