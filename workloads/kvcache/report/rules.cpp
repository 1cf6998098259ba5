#include "workloads/kvcache/report/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/catalog/catalog.h"
#include "reporting/catalog/reference_run.h"
#include "reporting/rules/general_rules.h"
#include "workloads/kvcache/report/metrics.h"
#include "workloads/kvcache/report/score.h"
#include "workloads/kvcache/report/standard_options.h"

namespace stoker::kvcache {
namespace {

/// A setting that a division fixes.
struct Lock {
  std::string key;  ///< in Plan::settings
  std::string name;
  Json value;
};

/// Table KVCache-1, for those of its options that the plan has.
std::vector<Lock> option_locks(const Plan& plan, bool only_allocs) {
  std::vector<Lock> locks;
  for (int number = 1; number <= 3; ++number) {
    if (lookup(plan.settings, fmt::format("options.{}", number)).is_null()) continue;
    const StandardOption& row = kStandardOptions[number - 1];
    const auto lock = [&](const char* key, const char* name, Json value) {
      locks.push_back({fmt::format("options.{}.{}", number, key), fmt::format("option {}'s {}", number, name),
                       std::move(value)});
    };
    lock("max_concurrent_allocs", "--max-concurrent-allocs", row.writers);
    if (only_allocs) continue;
    lock("model", "model", row.model);
    lock("bytes_per_token", "bytes a token", row.bytes_per_token);
    lock("window_tokens", "sliding window", nullptr);
    lock("state_bytes", "recurrent state", nullptr);
    lock("num_users", "--num-users", row.users);
    lock("gpu_mem_gb", "--gpu-mem-gb", 0);
    lock("cpu_mem_gb", "--cpu-mem-gb", row.cpu_gib);
  }
  return locks;
}

Ruling check_locks(const Plan& plan, const std::vector<Lock>& locks, std::string passed, std::string fix) {
  const auto show = [](const Json& value) {
    return value.is_number_float() ? fmt::format("{:g}", value.get<double>()) : dump_json(value, -1);
  };
  std::vector<std::string> broken;
  for (const Lock& lock : locks) {
    const Json& actual = lookup(plan.settings, lock.key);
    if (actual != lock.value)
      broken.push_back(fmt::format("{} must be {}, not {}", lock.name, show(lock.value), show(actual)));
  }
  return broken.empty() ? Ruling::pass(std::move(passed))
                        : Ruling::fail(join(broken, "; ") + ".", std::move(fix));
}

constexpr const char* kUseOpen = "Leave that out, or use `stoker open`.";
Ruling only_for_closed() { return Ruling::not_applicable("it binds only closed runs."); }

Ruling check_fixed_options(const RunIdentity& run, const Plan& plan) {
  if (run.division != Division::closed) return only_for_closed();
  if (run.action == Action::run && lookup(plan.settings, "options").size() != 3)
    return Ruling::fail("a closed run does all three options, so --option is not allowed.", kUseOpen);
  std::vector<Lock> locks = option_locks(plan, false);
  locks.push_back({"duration_s", "--duration", 300});
  locks.push_back({"generation_mode", "--generation-mode", "none"});
  return check_locks(plan, locks, "the options are the table's, for 300 s each.",
                     "Leave that out, or use `stoker whatif`.");
}

Ruling check_sequence(const RunIdentity& run, const Plan& plan) {
  if (run.division != Division::closed) return only_for_closed();
  // mlpstorage 3.0.26 itself rests for 20 s, and lets nobody change that.
  const int rest =
      run.tool == kReferenceTool && lookup(plan.settings, "inter_option_delay_s") == 20 ? 20 : 90;
  return check_locks(plan,
                     {{"seed", "--seed", 42},
                      {"trials", "--trials", 3},
                      {"inter_option_delay_s", "--inter-option-delay", rest}},
                     fmt::format("seed 42, 3 trials, {} s between options.", rest), kUseOpen);
}

Ruling check_nothing_else(const RunIdentity& run, const Plan& plan) {
  if (run.division != Division::closed) return only_for_closed();
  if (!plan.changed.empty()) return Ruling::fail(join(plan.changed, ", ") + " may not be changed.", kUseOpen);
  if (!lookup(plan.tunables, "storage_capacity_bytes").is_null())
    return Ruling::fail("--storage-capacity-gb may not be given: mlpstorage has no such limit.", kUseOpen);
  for (const std::string& word : run.command) {
    if (word == "--enable-latency-tracing=true" || word == "--performance-profile=latency")
      return Ruling::fail(word + " is for open runs.", kUseOpen);
  }
  return check_locks(plan,
                     {{"rag_documents", "the number of RAG documents", 0}, {"o_direct", "--o-direct", false}},
                     "only the folder and the clients differ from the reference's load.", kUseOpen);
}

Ruling check_even_clients(const RunIdentity&, const Plan& plan) {
  const std::map<std::string, uint64_t> clients = units_by_host(plan);
  for (const auto& [host, count] : clients) {
    if (count == clients.begin()->second) continue;
    return Ruling::fail(fmt::format("{} has {}, but {} has {}.", clients.begin()->first,
                                    plural(clients.begin()->second, "client"), host, count),
                        fmt::format("Use a multiple of {} clients, or --npernode.", clients.size()));
  }
  return Ruling::pass("every host has as many clients.");
}

Ruling check_posix(const RunIdentity& run, const Plan&) {
  if (!run.store_kind().has_objects) return Ruling::pass("the cache is a folder.");
  return Ruling::fail("the reference's KV cache cannot use an object store's own API.",
                      "Mount the bucket, as with s3fs or Mountpoint, and name that folder with `file`.");
}

Ruling check_reference_clients(const Plan& plan, const Result& result) {
  if (has_finding(result.findings, kPartialFailure))
    return Ruling::fail("some clients left no results.", "Run it again.");
  return Ruling::pass(plural(count_at(plan.tunables, "clients"), "client") + ", each with its own results.");
}

Ruling check_reference_reached_storage(const Plan& plan, const Result& result) {
  for (const auto& [number, option] : lookup(plan.settings, "options").items()) {
    if (!metric::kReadRate.number(lookup(metric::kOptions.in(result.metrics), number)))
      return Ruling::fail(fmt::format("option {} read nothing from storage.", number),
                          "Lower --gpu-mem-gb and --cpu-mem-gb, or run it again.");
  }
  return Ruling::pass("every option reached storage.");
}

Ruling check_open_allowances(const RunIdentity&, const Plan& plan) {
  std::vector<Lock> locks = option_locks(plan, true);
  locks.push_back({"mode", "--mode", "reference"});
  locks.push_back({"scale", "--scale", 1});
  return check_locks(plan, locks,
                     "the reference's load at full size, with the options' own limits on writes.",
                     "Leave that out.");
}

Ruling check_clients(const Evidence& evidence, const Result&) {
  const auto clients = count_at(evidence.plan.tunables, "clients");
  const auto trials = count_at(evidence.plan.settings, "trials");
  const uint64_t expected = clients * trials * lookup(evidence.plan.settings, "options").size();
  std::set<std::tuple<int, int, uint64_t>> seen;
  for (const TrialRecord& record : trials_of(evidence)) {
    if (record.elapsed_s > 0) seen.emplace(record.option, record.trial, record.client);
  }
  if (seen.size() != expected) {
    return Ruling::fail(fmt::format("{} of {} finished.", seen.size(), plural(expected, "client trial")),
                        "Run it again.");
  }
  return Ruling::pass(fmt::format("{}, each with all its users, its own folder and its own results.",
                                  plural(clients, "client")));
}

Ruling check_storage_reached(const Evidence& evidence, const Result&) {
  for (const auto& [number, option] : trials_by_option(evidence)) {
    if (!option.total.reached_storage())
      return Ruling::fail(fmt::format("option {} never reached storage.", number),
                          "Lower --gpu-mem-gb and --cpu-mem-gb.");
  }
  return Ruling::pass("every option reached storage.");
}

}  // namespace

std::vector<Rule> rules() {
  return {{"6.3.1.1", "kvcache", "The three options are fixed", check_fixed_options, nullptr},
          {"6.3.2.1", "kvcache", "The seed, the trials and the rest between options are fixed",
           check_sequence, nullptr},
          {"6.3.3.1", "kvcache", "The clients are spread evenly", check_even_clients},
          {"6.3.3.3", "kvcache", "Every client has its own results in every trial", nullptr, check_clients,
           check_reference_clients},
          {"6.3.4.4", "kvcache", "Every option reaches storage", nullptr, check_storage_reached,
           check_reference_reached_storage},
          {"6.4.1", "kvcache", "The cache has one folder", one_folder_a_host},
          {"6.5.1", "kvcache", "An object store is reached through a mount", check_posix},
          {"6.6.1", "kvcache", "A closed run changes nothing else", check_nothing_else, nullptr},
          {"6.6.2", "kvcache", "No run changes more than an open one may", check_open_allowances, nullptr}};
}

}  // namespace stoker::kvcache
