#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/host/kernel_counters.h"

namespace stoker {

struct Phase;
struct SampledStack;

/// Reads some data past the cache, and returns how many bytes that was.
using TrialRead = std::function<uint64_t()>;
/// Finds or makes about `bytes` to read on a volume. Empty if there is nothing to read.
using TrialSource = std::function<TrialRead(const std::string& path, uint64_t bytes)>;

/// A job that writes tries a file of its own. One that only reads tries its data, and writes only if it must.
TrialSource real_trial_source(bool job_writes);

/// The kernel's own count of the traffic behind some folders: the proof that storage was measured.
/// A counter is trusted only once it has moved for a read of Stoker's own.
class TrafficCounter {
 public:
  /// Follows each folder down and tries its counters, so it blocks.
  TrafficCounter(const std::vector<std::string>& folders, const TrialSource& source,
                 const KernelView& view = {});

  /// That of the trusted counters, "memory", or empty if the traffic of some folder is not counted.
  const std::string& name() const { return name_; }
  /// Why the name is empty: what was tried, and what would help.
  const std::string& uncounted() const { return uncounted_; }
  const StackEvidence& evidence() const { return evidence_; }

  std::optional<CounterReading> read() const { return read_counters(trusted_, root_); }

  /// What to follow second by second. `is_alone` says that no other process of this run is on the host.
  SampledStack sampled(bool is_alone) const;

  struct Snapshot {
    std::optional<CounterReading> storage;
    std::optional<CounterReading> process;
  };
  Snapshot snapshot() const;
  /// Gives a phase that has just ended, and has its own bytes, what was counted since it began.
  void account(const Snapshot& start, Phase& phase);

 private:
  void add(const Stack& stack, const TrialSource& source);
  void settle();

  std::string root_;
  std::string name_;
  std::string uncounted_;
  StackEvidence evidence_;
  CounterSet trusted_;
  // Each holds for every folder or for none.
  bool all_counted_ = true;       ///< by `trusted_`
  bool process_moved_ = true;     ///< so it tells this process's part of the traffic
  bool stores_once_ = true;       ///< so that a write is counted once, and no more
  bool process_suffices_ = true;  ///< no cache lies between what it counts and the storage
};

}  // namespace stoker
