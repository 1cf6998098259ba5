#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/host/stack.h"

// The kernel's counts of storage traffic: which there are for a volume, and how each is read.
namespace stoker {

struct CounterReading {
  uint64_t read_bytes = 0;
  uint64_t write_bytes = 0;
  std::optional<uint64_t> reads;
  /// What was added up. Two readings compare only if it is the same: a path that is made anew starts at 0.
  std::string parts;
};

/// What was counted between two readings; nothing if one is missing or the counter was reset.
std::optional<CounterReading> counted_between(const std::optional<CounterReading>& before,
                                              const std::optional<CounterReading>& after);

struct KernelCounter {
  enum class Kind { device, nvme_paths, process, nfs, lustre, rdma, ethernet };
  Kind kind = Kind::process;
  std::string place;  ///< a device's folder in /sys, an NFS mount point, or a Lustre file system's name

  bool operator==(const KernelCounter&) const = default;
  bool is_block() const { return kind == Kind::device || kind == Kind::nvme_paths; }
  bool is_network() const { return kind == Kind::rdma || kind == Kind::ethernet; }
  /// Whether a device's `queue/iostats` is 0. Some drivers count all the same.
  bool is_switched_off(const std::string& root) const;
  /// Nothing if any part of it is missing.
  std::optional<CounterReading> read(const std::string& root) const;
};

/// Counters that together see all of some traffic, and none of it twice.
using CounterSet = std::vector<KernelCounter>;

std::optional<CounterReading> read_counters(const CounterSet& counters, const std::string& root);
/// "device nvme0n1p1+sda", "nfs", "lustre", "network" or "process".
std::string name_of(const CounterSet& counters, const std::string& root);

/// The folders in /sys of the devices that they read, and of the drives or paths at the bottom under those.
std::vector<std::string> devices_in(const CounterSet& counters, const std::string& root);
std::vector<std::string> drives_below(const CounterSet& counters, const std::string& root);

/// An NFS mount's lines of /proc/self/mountstats, trimmed.
std::vector<std::string> nfs_statistics(const std::string& mount_point, const std::string& root);

/// The sets that may count a volume's traffic, the narrowest first. Only a trial tells which does.
std::vector<CounterSet> candidate_counters(const Volume& volume, const std::string& root);
/// Whether the kernel charges a process with just those of its reads there that miss the cache.
bool charges_processes(const Volume& volume, const std::string& root);

}  // namespace stoker
