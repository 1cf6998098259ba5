#include "workloads/training/report/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/base/options.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reporting/rules/general_rules.h"
#include "reporting/text/figures.h"
#include "workloads/training/report/evidence.h"
#include "workloads/training/report/metrics.h"

namespace stoker::training {
namespace {

const std::set<std::string> kClosedTunables = {"dataset.num_files_train",
                                               "dataset.num_subfolders_train",
                                               "dataset.data_folder",
                                               "reader.read_threads",
                                               "reader.computation_threads",
                                               "reader.transfer_size",
                                               "reader.prefetch_size",
                                               "reader.odirect",
                                               "storage.storage_root",
                                               "storage.storage_type",
                                               "storage.storage_options.prefetch_window"};
/// mlpstorage sets these itself, so its checker passes over them. The last is Stoker's name for the third.
const std::set<std::string> kSetByMlpstorage = {"dataset.skip_listing",
                                                "dataset.listing_validation_interval",
                                                "storage.storage_options.storage_library",
                                                "storage.storage_options.uri_scheme",
                                                "storage.s3_force_path_style",
                                                "dataset.num_files_generated",
                                                "dataset.total_disk_bytes",
                                                "storage.storage_library"};
const std::set<std::string> kOpenTunables = {"framework", "dataset.format", "dataset.num_samples_per_file",
                                             "reader.data_loader"};

DatasetSizing sizing_of(const Plan& plan) { return metric::kSizedFor.in(plan.sizing).get<DatasetSizing>(); }
uint64_t files_of(const Plan& plan) { return count_at(plan.sizing, "num_files_train"); }

Ruling covers(const char* what, const Plan& plan, const DatasetSizing& sizing) {
  const std::string detail = fmt::format(
      "{} {}; {} steps on {} need {}, and {} × the clients' {} of memory needs {}.", what,
      plural(files_of(plan), "file"), DatasetSizing::kLeastSteps, plural(sizing.accelerators, "accelerator"),
      format_count(sizing.files_for_steps()), DatasetSizing::kMemoryMultiple,
      format_bytes(sizing.client_memory_bytes), format_count(sizing.files_for_memory()));
  // mlpstorage's first releases round the files for memory down, and its checker allows for that.
  if (files_of(plan) >= sizing.files_for_steps() && files_of(plan) + 1 >= sizing.files_for_memory())
    return Ruling::pass(detail);
  return Ruling::fail(
      detail, fmt::format("Give --params dataset.num_files_train={}, or leave it out.", sizing.files()));
}

Ruling pair_is_listed(const RunIdentity& run, const Plan& plan) {
  const std::string accelerator = lookup_text(plan.settings, "accelerator");
  const std::string pair = fmt::format("{} on {}", plan.model, accelerator);
  const bool builtin =
      metric::kBuiltinModel.in(plan.sizing) == true && metric::kBuiltinAccelerator.in(plan.sizing) == true;
  if (builtin && (pair == "unet3d on b200" || pair == "retinanet on b200" || pair == "retinanet on mi355"))
    return Ruling::pass(pair + ".");
  return Ruling::fail(fmt::format("{}{} is not a {} workload.", printable(pair),
                                  builtin ? "" : ", from your own file,", run.division),
                      "Use the built-in unet3d on b200, or retinanet on b200 or mi355.");
}

/// The rule counts the accelerators that run and the memory that the hosts have, whatever was declared.
Ruling dataset_is_large_enough(const RunIdentity& run, const Plan& plan) {
  if (run.action != Action::run) return Ruling::not_applicable("this is not a run.");
  const DatasetSizing declared = sizing_of(plan);
  DatasetSizing actual = declared;
  actual.accelerators = count_at(plan.tunables, "num_accelerators");
  uint64_t largest = 0;
  if (run.store_kind().is_real) {
    actual.client_memory_bytes = 0;
    for (const Host& host : distinct_hosts(plan.hosts)) {
      actual.client_memory_bytes += static_cast<double>(host.memory_bytes);
      largest = std::max(largest, host.memory_bytes);
    }
  }
  Ruling ruling = covers("the run reads", plan, actual);
  if (ruling.status == Ruling::Status::pass || actual.files() <= declared.files()) return ruling;
  return Ruling::fail(
      fmt::format("the dataset was sized for {} of memory, but the clients have {}, which needs {}.",
                  format_bytes(declared.client_memory_bytes), format_bytes(actual.client_memory_bytes),
                  plural(actual.files(), "file")),
      fmt::format("Size, generate and run with --client-host-memory-in-gb {}.", divide_up(largest, kGiB)));
}

Ruling enough_is_generated(const RunIdentity& run, const Plan& plan) {
  if (run.action != Action::datagen || metric::kSizedByFlags.in(plan.sizing) != true) {
    return Ruling::not_applicable("no dataset is generated here for a stated size.");
  }
  return covers("it generates", plan, sizing_of(plan));
}

Ruling reference_au_meets_floor(const Plan& plan, const Result& result) {
  const double au = metric::kAu.number(result.metrics).value_or(0);
  const double floor = 100 * lookup_number(plan.settings, "metric.au").value_or(0);
  const std::string detail = fmt::format("AU is {:.2f}%, and the floor is {:.0f}%.", au, floor);
  if (au >= floor && result.verdict != Verdict::fail) return Ruling::pass(detail);
  return Ruling::fail(detail, "Use fewer accelerators, or raise reader.read_threads.");
}

Ruling au_meets_floor(const Evidence&, const Result& result) {
  const auto au = metric::kAu.number(result.metrics);
  const auto floor = metric::kAuFloor.number(result.metrics);
  if (!au || !floor) return Ruling::not_applicable("this run has no AU.");
  const std::string detail = fmt::format("AU is {:.2f}%, and the floor is {:.0f}%.", *au, *floor);
  if (metric::kReferenceVerdict.text(result.metrics) == "success") return Ruling::pass(detail);
  if (*au >= *floor) {
    return Ruling::fail(fmt::format("{} But the reads kept up only {:.2f}%.", detail,
                                    metric::kSustainedAu.number(result.metrics).value_or(0)),
                        "Use fewer accelerators, or raise reader.read_threads.");
  }
  return Ruling::fail(detail, "Use fewer accelerators, or raise reader.read_threads.");
}

Ruling hosts_carry_equal_loads(const RunIdentity& run, const Plan& plan) {
  if (run.action != Action::run) return Ruling::not_applicable("this is not a run.");
  const std::map<std::string, uint64_t> loads = units_by_host(plan);
  for (const auto& [host, load] : loads) {
    const auto& [first_host, first_load] = *loads.begin();
    if (load == first_load) continue;
    return Ruling::fail(
        fmt::format("{} has {}, but {} has {}.", first_host, plural(first_load, "accelerator"), host, load),
        fmt::format("Use a multiple of {} accelerators, and equal slots.", loads.size()));
  }
  if (loads.size() < 2) return Ruling::pass("there is one host.");
  return Ruling::pass(
      fmt::format("each of {} hosts has {}.", loads.size(), plural(loads.begin()->second, "accelerator")));
}

/// Very unequal hosts draw a warning, and never fail.
Ruling hosts_are_alike(const RunIdentity&, const Plan& plan) {
  const std::vector<Host> hosts = distinct_hosts(plan.hosts);
  if (hosts.size() < 2) return Ruling::not_applicable("there is one host.");
  const auto [least, most] =
      std::minmax_element(hosts.begin(), hosts.end(),
                          [](const Host& a, const Host& b) { return a.memory_bytes < b.memory_bytes; });
  const auto [fewest, best] = std::minmax_element(
      hosts.begin(), hosts.end(), [](const Host& a, const Host& b) { return a.cores < b.cores; });
  const bool unequal =
      2 * most->memory_bytes > 3 * least->memory_bytes || 2 * best->cores > 3 * fewest->cores;
  const std::string detail =
      fmt::format("the hosts have {} to {} of memory and {} to {} cores.",
                  format_bytes(static_cast<double>(least->memory_bytes)),
                  format_bytes(static_cast<double>(most->memory_bytes)), fewest->cores, best->cores);
  return unequal ? Ruling::warning("very unequal clients; " + detail) : Ruling::pass(detail);
}

/// A plan lists only the keys that change Stoker's I/O. The checker also refuses the others in --params.
std::vector<std::string> judged_keys(const RunIdentity& run, const Plan& plan) {
  std::vector<std::string> keys = plan.changed;
  for (const std::string& word : run.command) {
    const std::vector<std::string> parts = split(word, "=");
    if (parts.size() < 2 || parts[0] != kParamsFlag) continue;
    const std::string key = lower(parts[1]);
    const bool changes_io = !lookup(plan.settings, key).is_null() || !lookup(plan.tunables, key).is_null();
    if (key.find('.') != std::string::npos && !changes_io && std::ranges::count(keys, key) == 0)
      keys.push_back(key);
  }
  std::erase_if(keys, [](const std::string& key) { return kSetByMlpstorage.contains(key); });
  return keys;
}

Ruling only_tunables_changed(Division division, const RunIdentity& run, const Plan& plan) {
  if (run.division != division)
    return Ruling::not_applicable(fmt::format("the division is {}.", run.division));
  std::set<std::string> allowed = kClosedTunables;
  if (division == Division::open) allowed.insert(kOpenTunables.begin(), kOpenTunables.end());
  if (lookup(plan.tunables, "reader.odirect") == true && plan.model != "unet3d") {
    return Ruling::fail(fmt::format("reader.odirect is for unet3d alone, not for {}.", printable(plan.model)),
                        "Leave it out. --o-direct is allowed for any model.");
  }
  const std::vector<std::string> changed = judged_keys(run, plan);
  std::vector<std::string> forbidden = changed;
  std::erase_if(forbidden, [&](const std::string& key) { return allowed.contains(key); });
  if (forbidden.empty())
    return Ruling::pass(changed.empty() ? "nothing was changed."
                                        : fmt::format("changed: {}.", join(changed, ", ")));
  return Ruling::fail(fmt::format("{} may not change in the {} division, in the run or in its dataset.",
                                  join(forbidden, " and "), division),
                      fmt::format("Only these may: {}.", join({allowed.begin(), allowed.end()}, ", ")));
}

Ruling closed_tunables(const RunIdentity& run, const Plan& plan) {
  return only_tunables_changed(Division::closed, run, plan);
}
Ruling open_tunables(const RunIdentity& run, const Plan& plan) {
  return only_tunables_changed(Division::open, run, plan);
}

}  // namespace

std::vector<Rule> rules() {
  return {
      {"2.1.11", "training", "The model and accelerator are a listed pair", pair_is_listed},
      {"3.1.2", "training", "The dataset covers 500 steps and 5 × the clients' memory",
       dataset_is_large_enough},
      {"3.2.1", "training", "At least the calculated size is generated", enough_is_generated},
      {"3.3.2", "training", "AU meets the model's floor", nullptr, au_meets_floor, reference_au_meets_floor},
      {"3.3.5", "training", "Every host reads the one dataset", hosts_share_folder},
      {"3.3.6", "training", "Every host has as many accelerators", hosts_carry_equal_loads},
      {"3.3.7", "training", "The hosts are alike", hosts_are_alike},
      {"3.4.1", "training", "The dataset has one folder", one_folder_a_host},
      {"3.6.2", "training", "Only the closed tunables change", closed_tunables},
      {"3.6.3", "training", "Only the open tunables change", open_tunables}};
}

}  // namespace stoker::training
