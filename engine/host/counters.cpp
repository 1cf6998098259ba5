#include "engine/host/counters.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <set>
#include <thread>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/host/stack_sampler.h"
#include "engine/host/trial_read.h"
#include "engine/record/evidence.h"

namespace stoker {
namespace {

using namespace std::chrono_literals;

const CounterSet kThisProcess = {{KernelCounter::Kind::process, {}}};

constexpr uint64_t kTrialBytes = 256 * kKiB;
/// Network ports also count other traffic, from which the trial must stand out.
constexpr uint64_t kNetworkTrialBytes = 4 * kMiB;
/// Adapters hand over their counts at intervals.
constexpr std::array kPortDelays = {20ms, 200ms, 1100ms};

std::optional<uint64_t> bytes_read_between(const std::optional<CounterReading>& before,
                                           const std::optional<CounterReading>& after) {
  const auto counted = counted_between(before, after);
  return counted ? std::optional(counted->read_bytes) : std::nullopt;
}

CounterTrial try_counters(const CounterSet& counters, const TrialRead& read, const std::string& root) {
  CounterTrial trial{.counter = name_of(counters, root)};
  // The read reaches only some members and paths, so one that is switched off could go unnoticed.
  const bool several = counters.size() > 1 || counters[0].kind == KernelCounter::Kind::nvme_paths;
  const auto before = read_counters(counters, root);
  trial.read_bytes = read();
  trial.counted_bytes = bytes_read_between(before, read_counters(counters, root));
  if (trial.read_bytes == 0) trial.doubt = "the read failed";
  const auto is_off = [&](const KernelCounter& counter) { return counter.is_switched_off(root); };
  if ((several || !trial.passed()) && std::ranges::any_of(counters, is_off))
    trial.doubt = "queue/iostats is 0";
  return trial;
}

/// Ports pass if they move for the read, and keep fairly still for as long again without one.
CounterTrial try_ports(const CounterSet& ports, const TrialRead& read, const std::string& root) {
  CounterTrial trial;
  for (const auto delay : kPortDelays) {
    const auto began = std::chrono::steady_clock::now();
    const TrialRead read_and_wait = [&] {
      const uint64_t bytes = read();
      std::this_thread::sleep_for(delay);
      return bytes;
    };
    trial = try_counters(ports, read_and_wait, root);
    if (!trial.passed()) continue;
    const auto before = read_counters(ports, root);
    std::this_thread::sleep_for(std::chrono::steady_clock::now() - began);
    const auto idle = bytes_read_between(before, read_counters(ports, root));
    if (idle && *idle < trial.read_bytes / 4) break;
    trial.doubt = "other traffic moves it too";
  }
  return trial;
}

std::string describe_trial(const CounterTrial& trial) {
  const std::string seen = trial.counted_bytes
                               ? fmt::format("{} counted {} of {}", trial.counter,
                                             format_bytes(static_cast<double>(*trial.counted_bytes)),
                                             format_bytes(static_cast<double>(trial.read_bytes)))
                               : trial.counter + " is missing";
  return trial.doubt.empty() ? seen : fmt::format("{} ({})", seen, trial.doubt);
}

const char* help_for(const Volume& volume) {
  const std::string& type = volume.mount.type;
  if (type == "zfs")
    return "ZFS 2.3 or later counts each process's reads, if the dataset has direct=standard.";
  if (type == "lustre") return "Let this user read Lustre's osc/*/stats, or run in the host's own network.";
  if (!volume.devices.empty()) return "Set the drives' queue/iostats to 1.";
  if (volume.mount.is_network() || type == "gpfs" || type == "wekafs")
    return "Ports count only in the host's own network, without other traffic, and for a server on another "
           "host.";
  return "Use a folder on the storage's own mount, or compare the bytes read with the storage's counters.";
}

/// The trial of one volume's counters.
struct VolumeTrial {
  CounterSet trusted;  ///< empty if none passed
  bool process_moved = false;
  std::vector<CounterTrial> trials;
  std::string failure;
};

VolumeTrial try_volume(const Volume& volume, const std::vector<CounterSet>& candidates, bool with_process,
                       const TrialSource& source, const std::string& root) {
  VolumeTrial outcome;
  const bool needs_ports = !candidates.empty() && candidates.front()[0].is_network();
  const bool countable = !candidates.empty() || with_process;
  const TrialRead read =
      countable ? source(volume.path, needs_ports ? kNetworkTrialBytes : kTrialBytes) : nullptr;
  if (!read) {
    outcome.failure =
        countable
            ? fmt::format(
                  "Stoker found nothing at {} to try the counters with, and could not write there. "
                  "Let this user read or write it.",
                  volume.path)
            : fmt::format("Stoker found no device, mount or port that counts the traffic of {} at {}. {}",
                          volume.mount.type, volume.mount.mount_point, help_for(volume));
    return outcome;
  }
  for (const CounterSet& counters : candidates) {
    outcome.trials.push_back((counters[0].is_network() ? try_ports : try_counters)(counters, read, root));
    if (!outcome.trials.back().passed()) continue;
    outcome.trusted = counters;
    break;
  }
  if (with_process)
    outcome.process_moved = outcome.trials.emplace_back(try_counters(kThisProcess, read, root)).passed();
  std::vector<std::string> tried;
  tried.reserve(outcome.trials.size());
  for (const CounterTrial& trial : outcome.trials) tried.push_back(describe_trial(trial));
  outcome.failure = fmt::format("No counter passed a trial read of {} at {}: {}. {}", volume.mount.type,
                                volume.path, join(tried, "; "), help_for(volume));
  return outcome;
}

}  // namespace

TrialSource real_trial_source(bool job_writes) {
  return [job_writes](const std::string& path, uint64_t bytes) -> TrialRead {
    const bool is_file = path_exists(path) && !is_folder(path);
    const bool own_first = job_writes && !is_file;
    const auto data = std::make_shared<TrialData>(own_first ? TrialData::written_in(path, bytes)
                                                            : TrialData::found_at(path, bytes));
    if (data->empty() && !is_file)
      *data = own_first ? TrialData::found_at(path, bytes) : TrialData::written_in(path, bytes);
    if (data->empty()) return nullptr;
    return [data] { return data->read(TrialData::Way::direct); };
  };
}

TrafficCounter::TrafficCounter(const std::vector<std::string>& folders, const TrialSource& source,
                               const KernelView& view)
    : root_(view.root) {
  std::set<uint64_t> seen;
  for (const std::string& folder : folders) {
    if (seen.insert(view.mount_of(folder).device).second) add(stack_under(folder, view), source);
  }
  settle();
}

void TrafficCounter::add(const Stack& stack, const TrialSource& source) {
  evidence_.mounts.push_back(stack.layers);
  if (!stack.lower_cache.empty()) {
    evidence_.lower_cache = stack.lower_cache;
    evidence_.lower_cache_fix = stack.lower_cache_fix;
  }
  if (!stack.memory.empty()) evidence_.memory = stack.memory;
  if (!stack.memory.empty() || !stack.obstacle.empty()) {
    all_counted_ = process_moved_ = process_suffices_ = false;
    uncounted_ = stack.obstacle;
    return;
  }
  const auto keep = [&](const VolumeTrial& trial, bool must_count) {
    evidence_.trials.insert(evidence_.trials.end(), trial.trials.begin(), trial.trials.end());
    trusted_.insert(trusted_.end(), trial.trusted.begin(), trial.trusted.end());
    if (!must_count || !trial.trusted.empty()) return;
    all_counted_ = false;
    if (uncounted_.empty()) uncounted_ = trial.failure;
  };
  const bool on_files = !stack.backing_files.empty();
  const bool charged = charges_processes(stack.top, root_);
  const VolumeTrial top =
      try_volume(stack.top, on_files ? std::vector<CounterSet>() : candidate_counters(stack.top, root_),
                 charged, source, root_);
  keep(top, !on_files);
  const std::string& type = stack.top.mount.type;
  stores_once_ = stores_once_ && top.trusted.size() == 1 && !on_files &&
                 (type.starts_with("ext") || type == "xfs" || type.starts_with("nfs")) &&
                 stack.top.mount.options.find("data=journal") == std::string::npos;
  process_moved_ = process_moved_ && top.process_moved;
  process_suffices_ = process_suffices_ && charged && !on_files;
  for (const Volume& file : stack.backing_files)
    keep(try_volume(file, candidate_counters(file, root_), false, source, root_), true);
}

void TrafficCounter::settle() {
  if (!all_counted_) trusted_ = process_moved_ && process_suffices_ ? kThisProcess : CounterSet();
  CounterSet distinct;
  for (const KernelCounter& counter : trusted_) {
    // A disk's counters include those of its partitions, whose folders are within its own.
    const KernelCounter disk{counter.kind, parent_path(counter.place)};
    const bool repeats_disk = counter.is_block() && std::ranges::count(trusted_, disk) > 0;
    if (!repeats_disk && std::ranges::count(distinct, counter) == 0) distinct.push_back(counter);
  }
  trusted_ = distinct;
  name_ = evidence_.memory.empty() ? name_of(trusted_, root_) : "memory";
  if (!name_.empty()) uncounted_.clear();
}

SampledStack TrafficCounter::sampled(bool is_alone) const {
  if (trusted_.empty() || trusted_ == kThisProcess) return {};
  // A network port also carries what never goes to the storage.
  const bool tells_others = is_alone && std::ranges::none_of(trusted_, &KernelCounter::is_network);
  return {.counters = trusted_,
          .charges_process = process_moved_,
          .tells_others_reads = tells_others && (process_moved_ || stores_once_),
          .tells_others_writes = tells_others && stores_once_};
}

TrafficCounter::Snapshot TrafficCounter::snapshot() const {
  return {.storage = read(), .process = read_counters(kThisProcess, root_)};
}

void TrafficCounter::account(const Snapshot& start, Phase& phase) {
  const Snapshot end = snapshot();
  const auto own = counted_between(start.process, end.process);
  // The phase was a read of Stoker's own as well. No other program moves this counter.
  if (process_suffices_ && !process_moved_ && own && phase.read_bytes >= kTrialBytes &&
      covers_read(own->read_bytes, phase.read_bytes)) {
    process_moved_ = true;
    settle();
  }
  phase.counter = name_;
  auto counted = counted_between(start.storage, end.storage);
  if ((!counted || trusted_ == kThisProcess) && process_moved_ && process_suffices_) {
    phase.counter = name_of(kThisProcess, root_);
    // It sees nothing of a server that does the I/O.
    counted = phase.read_bytes + phase.write_bytes > 0 ? own : std::nullopt;
  }
  if (!counted) {
    if (name_.empty()) phase.uncounted = uncounted_;
    if (!trusted_.empty() && phase.read_bytes > 0)
      phase.uncounted =
          fmt::format("The counter ({}) was reset or went away in {}. Run again.", name_, phase.name);
    return;
  }
  phase.device_read_bytes = counted->read_bytes;
  phase.device_write_bytes = counted->write_bytes;
  phase.device_reads = counted->reads;
  if (own && process_moved_) phase.own_device_read_bytes = own->read_bytes;
}

}  // namespace stoker
