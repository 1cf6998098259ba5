#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/host/kernel_counters.h"
#include "engine/record/telemetry.h"

namespace stoker {

/// What is known of the counters under a run's folders. The default samples only the host.
struct SampledStack {
  CounterSet counters;           ///< those that passed their trial
  bool charges_process = false;  ///< whether /proc/self/io has this process's part of their reads
  // Whether what the counters show beyond this process's own traffic is another program's:
  bool tells_others_reads = false;
  bool tells_others_writes = false;
};

/// Turns the kernel's running totals into what happened between two looks. What a table lacks, or what was
/// reset meanwhile, gives no reading.
class StackSampler {
 public:
  /// `root` stands for "/".
  explicit StackSampler(SampledStack stack, std::string root = "/");

  /// What the job has moved so far.
  struct Moved {
    uint64_t read_bytes = 0;
    uint64_t write_bytes = 0;
  };
  void begin(const Moved& moved);
  /// Over the `seconds` since the last call of either. It never waits for a drive.
  std::vector<GaugeReading> sample(double seconds, const Moved& moved);

 private:
  using Readings = std::vector<GaugeReading>;
  using Rows = std::map<std::string, std::vector<uint64_t>>;  ///< of a table, by name
  struct Totals {
    Rows counted;  ///< the devices that the proof counts on
    Rows drives;   ///< the drives or paths at the bottom
    Rows nfs;      ///< by the kind of request
    std::map<Gauge, uint64_t> host;
    std::vector<uint64_t> cpu;
    std::optional<CounterReading> traffic;
    std::optional<CounterReading> process;
    uint64_t unflushed_bytes = 0;
    double own_cpu_s = 0;
    Moved moved;
  };
  Totals read_totals(const Moved& moved) const;
  void add_host(const Totals& now, double seconds, Readings& readings) const;
  void add_traffic(const Totals& now, double seconds, Readings& readings);
  void add_nfs(const Totals& now, double seconds, Readings& readings);
  void add_devices(const Totals& now, double seconds, Readings& readings) const;
  void add_temperatures(double seconds, Readings& readings);

  SampledStack stack_;
  std::string root_;
  Totals before_;
  // What the process has been charged with, and the counters have not shown yet.
  double unseen_read_bytes_ = 0;
  double unseen_write_bytes_ = 0;
  std::set<std::string> used_nfs_requests_;
  Readings temperatures_;
  std::future<Readings> asked_temperatures_;
  double since_asked_s_ = 1e9;
};

}  // namespace stoker
